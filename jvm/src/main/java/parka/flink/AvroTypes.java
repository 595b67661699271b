package parka.flink;

import java.util.ArrayList;
import java.util.List;
import org.apache.flink.table.types.logical.ArrayType;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.MapType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import parka.ParkaException;
import parka.internal.AvroBuffer;
import parka.internal.Json;

/** Flink's types as Avro's, in which rows cross to the native side and back. */
final class AvroTypes {
  /** The native steps' last column: 0 writes the row, and 1 deletes its key. */
  private static final String CHANGE_COLUMN = "_parka_change";

  private int records;

  private AvroTypes() {}

  static String schemaOf(RowType row, boolean withChanges) {
    List<Object> more =
        withChanges ? List.of(Json.object("name", CHANGE_COLUMN, "type", "int")) : List.of();
    return Json.write(new AvroTypes().record(row, more));
  }

  private Object record(RowType row, List<Object> more) {
    String name = "row" + records++;
    List<Object> fields = new ArrayList<>();
    for (RowType.RowField field : row.getFields()) {
      fields.add(
          Json.object("name", field.getName(), "type", of(field.getType(), field.getName())));
    }
    fields.addAll(more);
    return Json.object("type", "record", "name", name, "fields", fields);
  }

  private Object of(LogicalType type, String column) {
    return type.isNullable() ? List.of("null", ofValue(type, column)) : ofValue(type, column);
  }

  private Object ofValue(LogicalType type, String column) {
    switch (type.getTypeRoot()) {
      case BOOLEAN:
        return "boolean";
      case TINYINT:
      case SMALLINT:
      case INTEGER:
        return "int";
      case BIGINT:
        return "long";
      case FLOAT:
        return "float";
      case DOUBLE:
        return "double";
      case CHAR:
      case VARCHAR:
        return "string";
      case BINARY:
      case VARBINARY:
        return "bytes";
      case DECIMAL:
        return AvroBuffer.decimal(
            ((DecimalType) type).getPrecision(), ((DecimalType) type).getScale());
      case DATE:
        return AvroBuffer.logical("int", "date");
      case TIME_WITHOUT_TIME_ZONE:
        return AvroBuffer.logical("int", "time-millis");
      case TIMESTAMP_WITHOUT_TIME_ZONE:
      case TIMESTAMP_WITH_LOCAL_TIME_ZONE:
        if (LogicalTypeChecks.getPrecision(type) > 6) break;
        boolean isLocal = type.getTypeRoot() == LogicalTypeRoot.TIMESTAMP_WITHOUT_TIME_ZONE;
        return AvroBuffer.logical("long", isLocal ? "local-timestamp-micros" : "timestamp-micros");
      case ARRAY:
        return Json.object(
            "type", "array", "items", of(((ArrayType) type).getElementType(), column));
      case MAP:
        if (!((MapType) type).getKeyType().is(LogicalTypeFamily.CHARACTER_STRING)) break;
        return Json.object("type", "map", "values", of(((MapType) type).getValueType(), column));
      case ROW:
        return record((RowType) type, List.of());
      default:
        break;
    }
    throw new ParkaException.Usage("column " + column + ": Hudi has no type for " + type);
  }
}
