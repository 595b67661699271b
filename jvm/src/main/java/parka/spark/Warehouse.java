package parka.spark;

import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.connector.catalog.Identifier;
import parka.ParkaException;

/** The folders of a catalog, through Hadoop's file system. */
final class Warehouse {
  private final SparkSession session;
  private final String root;
  private final Map<String, String> options;

  Warehouse(SparkSession session, String root, Map<String, String> options) {
    this.session = session;
    this.root = root;
    this.options = options;
  }

  static String[] under(String[] namespace, String name) {
    return Stream.concat(Arrays.stream(namespace), Stream.of(name)).toArray(String[] ::new);
  }

  SparkOptions optionsOf(Identifier table) {
    return at(under(table.namespace(), table.name()));
  }

  /** Names are folded to lower case, as Spark's own catalog does. */
  private SparkOptions at(String[] names) {
    StringBuilder path = new StringBuilder(root);
    for (String name : names) {
      if (!isName(name)) {
        throw new ParkaException.Usage("'" + name + "' is no name: use letters, digits, _ and -");
      }
      path.append('/').append(name.toLowerCase(Locale.ROOT));
    }
    return new SparkOptions(session, path.toString(), options);
  }

  private static boolean isName(String name) {
    return name.matches("[\\p{L}\\p{N}_-]+");
  }

  private interface Action<T> {
    T on(FileSystem files, org.apache.hadoop.fs.Path folder) throws IOException;
  }

  private <T> T in(String[] names, Action<T> action) {
    SparkOptions place = at(names);
    try {
      return action.on(place.files(place.location()), place.location());
    } catch (IOException error) {
      throw place.failure(error);
    }
  }

  private FileStatus[] entries(String[] names) {
    return in(names,
        (files, folder) -> files.exists(folder) ? files.listStatus(folder) : new FileStatus[0]);
  }

  List<String> children(String[] namespace, boolean tables) {
    return Arrays.stream(entries(namespace))
        .filter(FileStatus::isDirectory)
        .map(entry -> entry.getPath().getName())
        .filter(name -> isName(name) && at(under(namespace, name)).hasTable() == tables)
        .sorted()
        .collect(Collectors.toList());
  }

  boolean isVacant(String[] names) {
    return entries(names).length == 0;
  }

  boolean isVacant(Identifier table) {
    return isVacant(under(table.namespace(), table.name()));
  }

  /** A table's folder is none, and nor are its partitions. */
  boolean hasNamespace(String[] names) {
    if (names.length == 0) return true;
    return hasNamespace(Arrays.copyOf(names, names.length - 1)) && in(names, FileSystem::exists)
        && !at(names).hasTable();
  }

  void createNamespace(String[] names) {
    if (at(names).hasTable()) throw new ParkaException.Usage(at(names).location() + " is a table");
    in(names, FileSystem::mkdirs);
  }

  boolean deleteNamespace(String[] names) {
    return in(names, (files, folder) -> files.delete(folder, true));
  }
}
