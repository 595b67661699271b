package parka.flink;

import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSink;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.ProviderContext;
import org.apache.flink.table.connector.sink.DataStreamSinkProvider;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.abilities.SupportsOverwrite;
import org.apache.flink.table.connector.sink.abilities.SupportsPartitioning;
import org.apache.flink.table.connector.source.DataStreamScanProvider;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.connector.source.abilities.SupportsProjectionPushDown;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;

/** `'connector' = 'parka'`. The native library checks the options. */
public final class ParkaTableFactory implements DynamicTableSinkFactory, DynamicTableSourceFactory {
  @Override
  public String factoryIdentifier() {
    return "parka";
  }

  @Override
  public Set<ConfigOption<?>> requiredOptions() {
    return Set.of(ConfigOptions.key("path").stringType().noDefaultValue());
  }

  @Override
  public Set<ConfigOption<?>> optionalOptions() {
    return Set.of();
  }

  @Override
  public DynamicTableSink createDynamicTableSink(Context context) {
    ResolvedCatalogTable table = context.getCatalogTable();
    Map<String, String> options = new TreeMap<>(table.getOptions());
    table.getResolvedSchema().getPrimaryKey().ifPresent(key
        -> options.put(
            "hoodie.datasource.write.recordkey.field", String.join(",", key.getColumns())));
    if (table.isPartitioned())
      options.put(TableSink.PARTITION_BY, String.join(",", table.getPartitionKeys()));
    return new TableSink(
        options, (RowType) context.getPhysicalRowDataType().getLogicalType(), false);
  }

  @Override
  public DynamicTableSource createDynamicTableSource(Context context) {
    return new TableSource(
        context.getCatalogTable().getOptions(), context.getPhysicalRowDataType());
  }

  private static final class TableSink
      implements DynamicTableSink, SupportsOverwrite, SupportsPartitioning {
    static final String PARTITION_BY = "hoodie.datasource.write.partitionpath.field";
    private final Map<String, String> options;
    private final RowType type;
    private boolean overwrites;

    TableSink(Map<String, String> options, RowType type, boolean overwrites) {
      this.options = options;
      this.type = type;
      this.overwrites = overwrites;
    }

    @Override
    public ChangelogMode getChangelogMode(ChangelogMode offered) {
      return SinkSetup.asksForUpserts(options) ? ChangelogMode.upsert()
                                               : ChangelogMode.insertOnly();
    }

    @Override
    public SinkRuntimeProvider getSinkRuntimeProvider(DynamicTableSink.Context context) {
      String operation = options.containsKey(PARTITION_BY) ? "overwrite" : "overwrite_table";
      return new DataStreamSinkProvider() {
        @Override
        public DataStreamSink<?> consumeDataStream(
            ProviderContext provider, DataStream<RowData> rows) {
          return new ParkaSink(
              rows.getExecutionEnvironment(), type, options, overwrites ? operation : null)
              .build(rows);
        }
      };
    }

    @Override
    public void applyOverwrite(boolean overwrite) {
      overwrites = overwrite;
    }

    /** The planner puts the values into the rows. */
    @Override
    public void applyStaticPartition(Map<String, String> values) {}

    @Override
    public DynamicTableSink copy() {
      return new TableSink(options, type, overwrites);
    }

    @Override
    public String asSummaryString() {
      return "parka";
    }
  }

  private static final class TableSource implements ScanTableSource, SupportsProjectionPushDown {
    private final Map<String, String> options;
    private DataType type;

    TableSource(Map<String, String> options, DataType type) {
      this.options = options;
      this.type = type;
    }

    @Override
    public ChangelogMode getChangelogMode() {
      return ChangelogMode.insertOnly();
    }

    @Override
    public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
      TypeInformation<RowData> info = context.createTypeInformation(type);
      RowType row = (RowType) type.getLogicalType();
      return new DataStreamScanProvider() {
        @Override
        public DataStream<RowData> produceDataStream(
            ProviderContext provider, StreamExecutionEnvironment env) {
          return ParkaSource.read(env, row, info, options);
        }

        @Override
        public boolean isBounded() {
          return !ParkaSource.streams(options);
        }
      };
    }

    @Override
    public boolean supportsNestedProjection() {
      return false;
    }

    @Override
    public void applyProjection(int[][] fields, DataType produced) {
      type = produced;
    }

    @Override
    public DynamicTableSource copy() {
      return new TableSource(options, type);
    }

    @Override
    public String asSummaryString() {
      return "parka";
    }
  }
}
