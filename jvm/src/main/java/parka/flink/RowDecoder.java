package parka.flink;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.flink.table.data.DecimalData;
import org.apache.flink.table.data.GenericArrayData;
import org.apache.flink.table.data.GenericMapData;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.data.TimestampData;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.RowType;
import parka.ParkaException;

/** Reads Flink's rows from records with the schema of AvroTypes. */
final class RowDecoder {
  private final ByteBuffer bytes;

  private RowDecoder(byte[] records) {
    bytes = ByteBuffer.wrap(records).order(java.nio.ByteOrder.LITTLE_ENDIAN);
  }

  static void decode(byte[] records, RowType type, Consumer<RowData> taker) {
    RowDecoder decoder = new RowDecoder(records);
    while (decoder.bytes.hasRemaining()) {
      decoder.bytes.getInt(); // The record's length.
      taker.accept((RowData) decoder.value(type));
    }
  }

  private long number() {
    long bits = 0;
    for (int shift = 0;; shift += 7) {
      byte next = bytes.get();
      bits |= (long) (next & 0x7F) << shift;
      if (next >= 0) return (bits >>> 1) ^ -(bits & 1);
    }
  }

  private long within(long least, long most, LogicalType type) {
    long value = number();
    if (value < least || value > most)
      throw new ParkaException.Input(value + " does not fit " + type);
    return value;
  }

  private byte[] sized() {
    byte[] value = new byte[(int) number()];
    bytes.get(value);
    return value;
  }

  private Object next(LogicalType type) {
    return type.isNullable() && number() == 0 ? null : value(type);
  }

  private Object value(LogicalType type) {
    switch (type.getTypeRoot()) {
      case BOOLEAN:
        return bytes.get() != 0;
      case TINYINT:
        return (byte) within(Byte.MIN_VALUE, Byte.MAX_VALUE, type);
      case SMALLINT:
        return (short) within(Short.MIN_VALUE, Short.MAX_VALUE, type);
      case BIGINT:
        return number();
      case FLOAT:
        return bytes.getFloat();
      case DOUBLE:
        return bytes.getDouble();
      case CHAR:
      case VARCHAR:
        return StringData.fromBytes(sized());
      case BINARY:
      case VARBINARY:
        return sized();
      case DECIMAL:
        DecimalType decimal = (DecimalType) type;
        return DecimalData.fromUnscaledBytes(sized(), decimal.getPrecision(), decimal.getScale());
      case TIMESTAMP_WITHOUT_TIME_ZONE:
      case TIMESTAMP_WITH_LOCAL_TIME_ZONE:
        long micros = number();
        return TimestampData.fromEpochMillis(
            Math.floorDiv(micros, 1000), Math.floorMod(micros, 1000) * 1000);
      case ARRAY:
        List<Object> items = new ArrayList<>();
        forEachEntry(() -> items.add(next(((ArrayType) type).getElementType())));
        return new GenericArrayData(items.toArray());
      case MAP:
        Map<StringData, Object> map = new LinkedHashMap<>();
        forEachEntry(
            () -> map.put(StringData.fromBytes(sized()), next(((MapType) type).getValueType())));
        return new GenericMapData(map);
      case ROW:
        RowType fields = (RowType) type;
        GenericRowData row = new GenericRowData(fields.getFieldCount());
        for (int i = 0; i < row.getArity(); i++) row.setField(i, next(fields.getTypeAt(i)));
        return row;
      default:
        return (int) number();
    }
  }

  private void forEachEntry(Runnable read) {
    for (long count = number(); count > 0; count = number()) {
      for (long i = 0; i < count; i++) read.run();
    }
  }
}
