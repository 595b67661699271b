package parka;

import java.io.IOException;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.ipc.ArrowStreamWriter;
import parka.internal.Step;
import parka.internal.StepChannel;

/** Rows from Arrow's Java library. The caller still owns them, and closes them. */
public final class ArrowRows extends Rows {
  private final VectorSchemaRoot batch;
  private final ArrowReader reader;

  private ArrowRows(VectorSchemaRoot batch, ArrowReader reader) {
    this.batch = batch;
    this.reader = reader;
  }

  public static Rows of(VectorSchemaRoot batch) {
    return new ArrowRows(batch, null);
  }

  /** All its remaining batches. */
  public static Rows of(ArrowReader reader) {
    return new ArrowRows(null, reader);
  }

  @Override
  String avroSchema() {
    return null;
  }

  @Override
  void pushTo(Step input) throws IOException {
    StepChannel channel = new StepChannel(input);
    VectorSchemaRoot root = reader == null ? batch : reader.getVectorSchemaRoot();
    // The writer takes a reader's dictionaries at its start, and they come with the first batch.
    boolean hasBatch = reader == null || reader.loadNextBatch();
    try (ArrowStreamWriter writer = new ArrowStreamWriter(root, reader, channel)) {
      writer.start();
      for (; hasBatch; hasBatch = reader != null && reader.loadNextBatch()) {
        writer.writeBatch();
        channel.flush();
      }
    }
    channel.flush();
  }
}
