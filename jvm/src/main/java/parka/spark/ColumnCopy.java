package parka.spark;

import java.util.Arrays;
import java.util.Set;
import org.apache.arrow.vector.BaseFixedWidthVector;
import org.apache.arrow.vector.BaseVariableWidthVector;
import org.apache.arrow.vector.BitVectorHelper;
import org.apache.arrow.vector.FieldVector;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.execution.ColumnarToRowExec;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.WholeStageCodegenExec;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * Copies Spark's own columns to Arrow's, for a query that is a plain scan. Going through rows
 * costs a third of a load.
 */
final class ColumnCopy {
  private static final Set<DataType> FOUR_BYTES = Set.of(DataTypes.IntegerType, DataTypes.DateType);
  private static final Set<DataType> EIGHT_BYTES =
      Set.of(DataTypes.LongType, DataTypes.TimestampType, DataTypes.TimestampNTZType);
  private static final Set<DataType> OTHERS =
      Set.of(DataTypes.FloatType, DataTypes.DoubleType, DataTypes.StringType);

  private ColumnCopy() {}

  /** Null if the query makes rows, or has a type that only rows can carry here. */
  static JavaRDD<ColumnarBatch> batchesOf(QueryExecution query) {
    SparkPlan plan = query.executedPlan();
    if (plan instanceof WholeStageCodegenExec) plan = ((WholeStageCodegenExec) plan).child();
    boolean canCopy = Arrays.stream(plan.schema().fields())
                          .map(StructField::dataType)
                          .allMatch(type
                              -> FOUR_BYTES.contains(type) || EIGHT_BYTES.contains(type)
                                  || OTHERS.contains(type));
    return canCopy && plan instanceof ColumnarToRowExec
        ? ((ColumnarToRowExec) plan).child().executeColumnar().toJavaRDD()
        : null;
  }

  static void copy(ColumnVector from, int rows, FieldVector to) {
    while (to.getValueCapacity() < rows) to.reAlloc();
    to.getValidityBuffer().setOne(0L, (rows + 7L) / 8);
    boolean hasNull = from.hasNull();
    for (int row = 0; hasNull && row < rows; row++) {
      if (from.isNullAt(row)) BitVectorHelper.unsetBit(to.getValidityBuffer(), row);
    }
    if (to instanceof BaseVariableWidthVector) {
      copyText(from, rows, (BaseVariableWidthVector) to);
      return;
    }
    DataType type = from.dataType();
    int width = ((BaseFixedWidthVector) to).getTypeWidth();
    boolean isWhole = !OTHERS.contains(type);
    long start = to.getDataBufferAddress();
    for (int row = 0; row < rows; row++) {
      // A null's dictionary index is arbitrary, and so must not be looked up.
      if (hasNull && from.isNullAt(row)) continue;
      long at = start + (long) row * width;
      if (isWhole && width == Long.BYTES)
        Platform.putLong(null, at, from.getLong(row));
      else if (isWhole)
        Platform.putInt(null, at, from.getInt(row));
      else if (width == Double.BYTES)
        Platform.putDouble(null, at, from.getDouble(row));
      else
        Platform.putFloat(null, at, from.getFloat(row));
    }
  }

  private static void copyText(ColumnVector from, int rows, BaseVariableWidthVector to) {
    long offsets = to.getOffsetBufferAddress();
    int size = 0;
    Platform.putInt(null, offsets, 0);
    for (int row = 0; row < rows; row++) {
      if (!from.isNullAt(row)) {
        UTF8String text = from.getUTF8String(row);
        int end = Math.addExact(size, text.numBytes());
        while (to.getDataBuffer().capacity() < end) to.reallocDataBuffer();
        text.writeToMemory(null, to.getDataBufferAddress() + size);
        size = end;
      }
      Platform.putInt(null, offsets + (row + 1L) * Integer.BYTES, size);
    }
    to.setLastSet(rows - 1);
  }
}
