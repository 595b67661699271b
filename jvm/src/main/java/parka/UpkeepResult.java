package parka;

import java.util.List;
import parka.internal.Json;

/** What a compaction, clustering, clean, archive, rollback or restore has done. */
public final class UpkeepResult {
  private final Json result;

  UpkeepResult(Json result) {
    this.result = result;
  }

  public List<String> instants() {
    return result.texts("instants");
  }

  public String action() {
    return result.text("action");
  }

  /** Those deleted or replaced, relative to the table. */
  public List<String> files() {
    return result.texts("files");
  }

  public long filesWritten() {
    return result.number("files_written").longValue();
  }

  public long bytesWritten() {
    return result.number("bytes_written").longValue();
  }

  @Override
  public String toString() {
    return result.toString();
  }
}
