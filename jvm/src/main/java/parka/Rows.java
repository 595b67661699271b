package parka;

import java.io.IOException;
import java.sql.SQLException;
import parka.internal.Step;

/** The input of one write, from {@link ArrowRows}, {@link AvroRows} or {@link JdbcRows}. */
public abstract class Rows {
  Rows() {}

  /** Null if the rows come as Arrow. */
  abstract String avroSchema() throws SQLException;

  abstract void pushTo(Step input) throws IOException, SQLException;
}
