package parka.spark;

import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.connector.catalog.SupportsRowLevelOperations;
import org.apache.spark.sql.connector.catalog.SupportsWrite;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.catalog.TableCatalog;
import org.apache.spark.sql.connector.expressions.Expressions;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.connector.write.DeltaWriteBuilder;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.RowLevelOperationBuilder;
import org.apache.spark.sql.connector.write.RowLevelOperationInfo;
import org.apache.spark.sql.connector.write.SupportsDelta;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;
import parka.ParkaException;
import parka.internal.Json;

/** A table of ParkaCatalog, which SQL can write. */
final class CatalogTable extends ReadTable implements SupportsWrite, SupportsRowLevelOperations {
  private final String name;
  private Json info;

  CatalogTable(String name, SparkOptions options) {
    super(options.session, options.location().toString(), options.values, null);
    this.name = name;
  }

  private Json info() {
    if (info == null) info = options(Map.of()).address().call("info");
    return info;
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public Transform[] partitioning() {
    return info()
        .texts("partition_by")
        .stream()
        .map(field -> Expressions.identity("`" + field.split(":")[0].replace(".", "`.`") + "`"))
        .toArray(Transform[] ::new);
  }

  @Override
  public Map<String, String> properties() {
    return Map.of(TableCatalog.PROP_PROVIDER, "parka", "type", info().text("type"), "primaryKey",
        String.join(",", info().texts("key")), "preCombineField",
        String.join(",", info().texts("ordering")));
  }

  @Override
  public Set<TableCapability> capabilities() {
    return Set.of(TableCapability.BATCH_READ, TableCapability.BATCH_WRITE,
        TableCapability.V1_BATCH_WRITE, TableCapability.TRUNCATE,
        TableCapability.OVERWRITE_BY_FILTER, TableCapability.OVERWRITE_DYNAMIC);
  }

  @Override
  public WriteBuilder newWriteBuilder(LogicalWriteInfo write) {
    return new SqlWrite(this, options(write.options().asCaseSensitiveMap()));
  }

  @Override
  public RowLevelOperationBuilder newRowLevelOperationBuilder(RowLevelOperationInfo statement) {
    if (info().texts("key").isEmpty()) {
      throw new ParkaException.Usage(statement.command() + " needs a table with a primaryKey");
    }
    return () -> new SupportsDelta() {
      @Override
      public Command command() {
        return statement.command();
      }

      @Override
      public ScanBuilder newScanBuilder(CaseInsensitiveStringMap more) {
        return CatalogTable.this.newScanBuilder(more);
      }

      @Override
      public DeltaWriteBuilder newWriteBuilder(LogicalWriteInfo write) {
        return new SqlWrite(CatalogTable.this, options(Map.of()));
      }

      @Override
      public NamedReference[] rowId() {
        return new NamedReference[] {
            Expressions.column(KEY_COLUMN), Expressions.column(PARTITION_COLUMN)};
      }

      /** An update may change the key or the partition. */
      @Override
      public boolean representUpdateAsDeleteAndInsert() {
        return true;
      }
    };
  }
}
