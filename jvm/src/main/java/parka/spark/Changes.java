package parka.spark;

import java.io.Serializable;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.ProjectingInternalRow;
import org.apache.spark.sql.catalyst.util.RowDeltaUtils;
import org.apache.spark.sql.catalyst.util.WriteDeltaProjections;
import org.apache.spark.sql.types.StructType;

/** How the rows of a query become a write's input. */
final class Changes implements Serializable {
  private static final long serialVersionUID = 1;

  final StructType schema;
  /** Null unless the rows come from UPDATE, DELETE or MERGE. */
  private final WriteDeltaProjections delta;

  Changes(StructType schema, WriteDeltaProjections delta) {
    this.schema = schema;
    this.delta = delta;
  }

  /** The schema of a deleted row's stored key and partition path; null if nothing is deleted. */
  StructType deletedSchema() {
    return delta == null ? null : delta.rowIdProjection().schema();
  }

  boolean deletes(InternalRow row) {
    return delta != null && row.getInt(0) == RowDeltaUtils.DELETE_OPERATION();
  }

  InternalRow project(InternalRow row) {
    if (delta == null) return row;
    ProjectingInternalRow part =
        deletes(row) ? delta.rowIdProjection() : delta.rowProjection().get();
    part.project(row);
    return part;
  }
}
