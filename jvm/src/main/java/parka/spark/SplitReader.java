package parka.spark;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowStreamReader;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.ArrowUtils;
import org.apache.spark.sql.vectorized.ArrowColumnVector;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import parka.ParkaException;
import parka.internal.Json;
import parka.internal.Step;
import parka.internal.TableAddress;

/** Reads one file slice as Spark's columnar batches. */
final class SplitReader implements PartitionReader<ColumnarBatch> {
  private final BufferAllocator memory =
      ArrowUtils.rootAllocator().newChildAllocator("parka", 0, Long.MAX_VALUE);
  private final Step scan;
  private final StructType columns;
  private ArrowStreamReader stream;
  private ColumnarBatch batch;

  private SplitReader(Step scan, StructType columns) {
    this.scan = scan;
    this.columns = columns;
  }

  static StructType schemaOf(byte[] bytes) {
    try (ArrowStreamReader reader =
             new ArrowStreamReader(new ByteArrayInputStream(bytes), ArrowUtils.rootAllocator())) {
      return ArrowUtils.fromArrowSchema(reader.getVectorSchemaRoot().getSchema()).asNullable();
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  @Override
  public boolean next() throws IOException {
    if (stream != null) stream.close();
    stream = null;
    byte[] bytes = scan.pull();
    if (bytes == null) return false;
    stream = new ArrowStreamReader(new ByteArrayInputStream(bytes), memory);
    stream.loadNextBatch();
    VectorSchemaRoot root = stream.getVectorSchemaRoot();
    ColumnVector[] vectors = new ColumnVector[columns.size()];
    for (int i = 0; i < vectors.length; i++) {
      StructField wanted = columns.apply(i);
      vectors[i] = new ArrowColumnVector(root.getVector(wanted.name()));
      if (vectors[i].dataType().sameType(wanted.dataType())) continue;
      throw new ParkaException.Usage("column " + wanted.name() + " is "
          + vectors[i].dataType().simpleString() + ", not " + wanted.dataType().simpleString());
    }
    batch = new ColumnarBatch(vectors, root.getRowCount());
    return true;
  }

  @Override
  public ColumnarBatch get() {
    return batch;
  }

  @Override
  public void close() throws IOException {
    scan.close();
    if (stream != null) stream.close();
    stream = null;
    memory.close();
  }

  static final class Split implements InputPartition {
    private static final long serialVersionUID = 1;
    private final String ticket;
    private final String slice;

    Split(String ticket, String slice) {
      this.ticket = ticket;
      this.slice = slice;
    }
  }

  static final class Factory implements PartitionReaderFactory {
    private static final long serialVersionUID = 1;
    private final TableAddress table;
    private final LinkedHashMap<String, Object> query;
    private final StructType columns;

    Factory(TableAddress table, LinkedHashMap<String, Object> query, StructType columns) {
      this.table = table;
      this.query = query;
      this.columns = columns;
    }

    @Override
    public boolean supportColumnarReads(InputPartition split) {
      return true;
    }

    @Override
    public PartitionReader<InternalRow> createReader(InputPartition split) {
      throw new UnsupportedOperationException("Parka reads columns only");
    }

    @Override
    public PartitionReader<ColumnarBatch> createColumnarReader(InputPartition partition) {
      Split split = (Split) partition;
      // A count needs some column, and this one is the smallest.
      List<String> names =
          columns.isEmpty() ? List.of(ReadTable.PARTITION_COLUMN) : List.of(columns.fieldNames());
      Map<String, Object> arguments = new LinkedHashMap<>(query);
      arguments.putAll(Json.object("ticket", split.ticket, "split", split.slice, "columns", names));
      Step scan = Packets.closedWithTask(table.step("scan"));
      scan.call("read", Json.pairs(arguments));
      return new SplitReader(scan, columns);
    }
  }
}
