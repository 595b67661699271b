package parka.flink;

import java.util.List;
import org.apache.flink.table.data.ArrayData;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.MapData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.RowType;
import parka.ParkaException;
import parka.internal.AvroBuffer;

/** Writes Flink's rows with the schema of AvroTypes. */
final class RowEncoder {
  private interface Writer {
    void write(AvroBuffer to, Object value);
  }

  private final Writer row;

  RowEncoder(RowType type) {
    row = ofValue(type, "");
  }

  void write(AvroBuffer to, RowData value) {
    row.write(to, value);
  }

  private static Writer of(LogicalType type, String column) {
    Writer writer = ofValue(type, column);
    boolean isNullable = type.isNullable();
    return (to, value) -> {
      if (isNullable) to.writeLong(value == null ? 0 : 1);
      if (value != null)
        writer.write(to, value);
      else if (!isNullable)
        throw new ParkaException.Input("column " + column + " has a null");
    };
  }

  private static Writer ofValue(LogicalType type, String column) {
    switch (type.getTypeRoot()) {
      case BOOLEAN:
        return (to, value) -> to.write((Boolean) value ? 1 : 0);
      case FLOAT:
        return (to, value) -> to.writeFloat((Float) value);
      case DOUBLE:
        return (to, value) -> to.writeDouble((Double) value);
      case CHAR:
      case VARCHAR:
        return (to, value) -> to.writeBytes(((StringData) value).toBytes());
      case BINARY:
      case VARBINARY:
        return (to, value) -> to.writeBytes((byte[]) value);
      case DECIMAL:
        return (to, value) -> to.writeBytes(((DecimalData) value).toUnscaledBytes());
      case TIMESTAMP_WITHOUT_TIME_ZONE:
      case TIMESTAMP_WITH_LOCAL_TIME_ZONE:
        return (to, value) -> {
          TimestampData time = (TimestampData) value;
          to.writeLong(time.getMillisecond() * 1000 + time.getNanoOfMillisecond() / 1000);
        };
      case ARRAY:
        Writer items = entries(List.of(((ArrayType) type).getElementType()), column);
        return (to, value) -> items.write(to, new ArrayData[] {(ArrayData) value});
      case MAP:
        MapType map = (MapType) type;
        Writer pairs = entries(List.of(map.getKeyType().copy(false), map.getValueType()), column);
        return (to, value)
                   -> pairs.write(to,
                       new ArrayData[] {
                           ((MapData) value).keyArray(), ((MapData) value).valueArray()});
      case ROW:
        return fields((RowType) type, column);
      default:
        return (to, value) -> to.writeLong(((Number) value).longValue());
    }
  }

  /** Takes an array for each type, and writes their items in step. */
  private static Writer entries(List<LogicalType> types, String column) {
    Writer[] writers = types.stream().map(type -> of(type, column)).toArray(Writer[] ::new);
    ArrayData.ElementGetter[] getters =
        types.stream()
            .map(type -> ArrayData.createElementGetter(type.copy(true)))
            .toArray(ArrayData.ElementGetter[] ::new);
    return (to, value) -> {
      ArrayData[] arrays = (ArrayData[]) value;
      int size = arrays[0].size();
      if (size > 0) to.writeLong(size);
      for (int at = 0; at < size; at++) {
        for (int i = 0; i < arrays.length; i++)
          writers[i].write(to, getters[i].getElementOrNull(arrays[i], at));
      }
      to.writeLong(0);
    };
  }

  private static Writer fields(RowType type, String column) {
    Writer[] writers = new Writer[type.getFieldCount()];
    RowData.FieldGetter[] getters = new RowData.FieldGetter[writers.length];
    for (int i = 0; i < writers.length; i++) {
      String name = type.getFieldNames().get(i);
      writers[i] = of(type.getTypeAt(i), column.isEmpty() ? name : column + "." + name);
      getters[i] = RowData.createFieldGetter(type.getTypeAt(i).copy(true), i);
    }
    return (to, value) -> {
      for (int i = 0; i < writers.length; i++)
        writers[i].write(to, getters[i].getFieldOrNull((RowData) value));
    };
  }
}
