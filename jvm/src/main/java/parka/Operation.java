package parka;

/** What a write does with its rows. */
public enum Operation {
  UPSERT,
  INSERT,
  BULK_INSERT,
  DELETE,
  /** Replaces the partitions that the rows belong to. */
  OVERWRITE,
  OVERWRITE_TABLE
}
