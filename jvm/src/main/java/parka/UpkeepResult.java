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

  /** One line for people. */
  public String outcome() {
    return result.text("outcome");
  }

  @Override
  public String toString() {
    return result.toString();
  }
}
