package parka.spark;

import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowStreamWriter;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.arrow.ArrowWriter;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.ArrowUtils;
import org.apache.spark.sql.vectorized.ColumnarBatch;
import parka.internal.Step;
import parka.internal.StepChannel;

/** Turns Spark's rows into Arrow batches for a step. */
final class ArrowFeed implements AutoCloseable {
  private static final long BATCH_BYTES = 32 << 20;

  private final BufferAllocator memory =
      ArrowUtils.rootAllocator().newChildAllocator("parka", 0, Long.MAX_VALUE);
  private final VectorSchemaRoot batch;
  private final ArrowWriter columns;
  private final StepChannel channel;
  private final ArrowStreamWriter stream;
  private final int batchRows;
  private int rows;

  /**
   * Pushes the schema at once. A small batch stays in the cache, but a packet for each of many
   * receivers needs a large one.
   */
  ArrowFeed(Step step, StructType schema, int receivers) {
    batchRows = 4096 * Math.max(1, Math.min(receivers, 32));
    batch = VectorSchemaRoot.create(ArrowUtils.toArrowSchema(schema, "UTC", true, false), memory);
    columns = ArrowWriter.create(batch);
    channel = new StepChannel(step);
    stream = new ArrowStreamWriter(batch, null, channel);
    try {
      stream.start();
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
    channel.flush();
  }

  /** Returns whether it is time to flush. */
  boolean add(InternalRow row) {
    columns.write(row);
    return ++rows >= batchRows || (rows % 64 == 0 && heldBytes() > BATCH_BYTES);
  }

  private long heldBytes() {
    // The vectors keep their room from batch to batch, so the allocator only gives a ceiling.
    if (memory.getAllocatedMemory() <= BATCH_BYTES) return 0;
    return batch.getFieldVectors()
        .stream()
        .mapToLong(column -> column.getBufferSizeFor(rows))
        .sum();
  }

  void flush() {
    if (rows == 0) return;
    columns.finish();
    send();
    columns.reset();
    rows = 0;
  }

  /** A feed takes either rows or such batches. */
  void send(ColumnarBatch given) {
    if (given.numRows() == 0) return;
    for (int i = 0; i < given.numCols(); i++)
      ColumnCopy.copy(given.column(i), given.numRows(), batch.getVector(i));
    batch.setRowCount(given.numRows());
    send();
  }

  private void send() {
    try {
      stream.writeBatch();
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
    channel.flush();
  }

  @Override
  public void close() {
    batch.close();
    memory.close();
  }
}
