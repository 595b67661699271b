package parka.spark;

import java.util.Arrays;
import java.util.Map;
import org.apache.spark.sql.sources.And;
import org.apache.spark.sql.sources.EqualNullSafe;
import org.apache.spark.sql.sources.EqualTo;
import org.apache.spark.sql.sources.Filter;
import org.apache.spark.sql.sources.GreaterThan;
import org.apache.spark.sql.sources.GreaterThanOrEqual;
import org.apache.spark.sql.sources.In;
import org.apache.spark.sql.sources.LessThan;
import org.apache.spark.sql.sources.LessThanOrEqual;
import org.apache.spark.sql.sources.Or;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.types.UTF8String;
import parka.internal.Json;

/** The values that all rows of a split share, as far as its partition path tells them. */
final class PartitionValues {
  private final Map<String, String> texts;
  private final StructType columns;

  PartitionValues(Json split, StructType columns) {
    texts = split.get("values").members();
    this.columns = columns;
  }

  boolean mayMatch(Filter... filters) {
    return Arrays.stream(filters).allMatch(this::mayPass);
  }

  /** For the equalities of `INSERT OVERWRITE ... PARTITION`, where a doubt must keep the rows. */
  boolean surelyMatches(Filter[] filters) {
    return Arrays.stream(filters).allMatch(filter -> {
      EqualNullSafe equal = (EqualNullSafe) filter;
      return Integer.valueOf(0).equals(compare(equal.attribute(), equal.value()));
    });
  }

  private boolean mayPass(Filter filter) {
    if (filter instanceof And) return mayMatch(((And) filter).left(), ((And) filter).right());
    if (filter instanceof Or)
      return mayPass(((Or) filter).left()) || mayPass(((Or) filter).right());
    if (filter.references().length != 1) return true;
    String column = filter.references()[0];
    if (filter instanceof In) {
      return Arrays.stream(((In) filter).values()).anyMatch(value -> may(column, value, 0, 0));
    }
    if (filter instanceof EqualTo) return may(column, ((EqualTo) filter).value(), 0, 0);
    if (filter instanceof EqualNullSafe) return may(column, ((EqualNullSafe) filter).value(), 0, 0);
    if (filter instanceof LessThan) return may(column, ((LessThan) filter).value(), -1, -1);
    if (filter instanceof GreaterThan) return may(column, ((GreaterThan) filter).value(), 1, 1);
    if (filter instanceof LessThanOrEqual)
      return may(column, ((LessThanOrEqual) filter).value(), -1, 0);
    return !(filter instanceof GreaterThanOrEqual)
        || may(column, ((GreaterThanOrEqual) filter).value(), 0, 1);
  }

  private boolean may(String column, Object value, int least, int most) {
    Integer sign = compare(column, value);
    return sign == null || (sign >= least && sign <= most);
  }

  /** The sign of the partition's value less `value`; null if it is not known. */
  private Integer compare(String column, Object value) {
    String text = texts.get(column);
    if (text == null || value == null || columns.getFieldIndex(column).isEmpty()) return null;
    DataType type = columns.apply(column).dataType();
    if (type == DataTypes.StringType) {
      return Integer.signum(
          UTF8String.fromString(text).compareTo(UTF8String.fromString((String) value)));
    }
    boolean isWhole = type == DataTypes.IntegerType || type == DataTypes.LongType;
    if (isWhole && text.matches("-?[0-9]{1,18}")) {
      return Long.compare(Long.parseLong(text), ((Number) value).longValue());
    }
    boolean isDay =
        type == DataTypes.DateType && (text + value).matches("([0-9]{4}-[0-9]{2}-[0-9]{2}){2}");
    if (isDay) return Integer.signum(text.compareTo(value.toString()));
    if (type == DataTypes.BooleanType) return Boolean.compare(text.equals("true"), (Boolean) value);
    return null;
  }
}
