package parka.internal;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A JSON value. The jars carry no library, since its version could clash with the engine's. */
public final class Json {
  private final Object value;

  private Json(Object value) {
    this.value = value;
  }

  /** Reads what the native library wrote; other text is not checked. */
  public static Json parse(String text) {
    return new Json(new Parser(text).next());
  }

  /** An object of names and values in turn. Null values are left out. */
  public static Map<String, Object> object(Object... pairs) {
    Map<String, Object> members = new LinkedHashMap<>();
    for (int i = 0; i < pairs.length; i += 2) {
      if (pairs[i + 1] != null) members.put((String) pairs[i], pairs[i + 1]);
    }
    return members;
  }

  /** The reverse of `object`. */
  public static Object[] pairs(Map<String, Object> members) {
    return members.entrySet()
        .stream()
        .flatMap(one -> Stream.of(one.getKey(), one.getValue()))
        .toArray();
  }

  public static String write(Object value) {
    if (value instanceof Map) {
      return ((Map<?, ?>) value)
          .entrySet().stream()
              .map(member -> write(member.getKey()) + ":" + write(member.getValue()))
              .collect(Collectors.joining(",", "{", "}"));
    }
    if (value instanceof List) {
      return ((List<?>) value).stream().map(Json::write).collect(Collectors.joining(",", "[", "]"));
    }
    if (!(value instanceof String)) return String.valueOf(value);
    StringBuilder text = new StringBuilder("\"");
    for (char c : ((String) value).toCharArray()) {
      if (c < ' ')
        text.append(String.format("\\u%04x", (int) c));
      else if (c == '"' || c == '\\')
        text.append('\\').append(c);
      else
        text.append(c);
    }
    return text.append('"').toString();
  }

  public Json get(String name) {
    return new Json(((Map<?, ?>) value).get(name));
  }

  /** Null if it is absent. */
  public String text(String name) {
    return get(name).text();
  }

  public String text() {
    return (String) value;
  }

  public boolean flag(String name) {
    return Boolean.TRUE.equals(get(name).value);
  }

  public BigDecimal number(String name) {
    return (BigDecimal) get(name).value;
  }

  public List<Json> items() {
    return ((List<?>) value).stream().map(Json::new).collect(Collectors.toList());
  }

  public List<String> texts(String name) {
    return get(name).items().stream().map(item -> item.text()).collect(Collectors.toList());
  }

  /** Of an object whose members are all text. */
  public Map<String, String> members() {
    Map<String, String> members = new TreeMap<>();
    ((Map<?, ?>) value).forEach((name, text) -> members.put((String) name, (String) text));
    return members;
  }

  @Override
  public String toString() {
    return write(value);
  }

  private static final class Parser {
    private final String text;
    private int at;

    Parser(String text) {
      this.text = text;
    }

    Object next() {
      if (takes('"')) return string();
      if (takes('[')) {
        List<Object> items = new ArrayList<>();
        while (!takes(']')) items.add(next());
        return items;
      }
      if (takes('{')) {
        Map<Object, Object> members = new LinkedHashMap<>();
        while (!takes('}')) members.put(next(), next());
        return members;
      }
      int start = at;
      while (at < text.length() && ",]} \n".indexOf(text.charAt(at)) < 0) at++;
      String word = text.substring(start, at);
      if (word.equals("true") || word.equals("false")) return Boolean.valueOf(word);
      return word.equals("null") ? null : new BigDecimal(word);
    }

    private boolean takes(char wanted) {
      while (",: \n".indexOf(text.charAt(at)) >= 0) at++;
      if (text.charAt(at) != wanted) return false;
      at++;
      return true;
    }

    private String string() {
      StringBuilder string = new StringBuilder();
      for (char c = text.charAt(at++); c != '"'; c = text.charAt(at++)) {
        if (c != '\\') {
          string.append(c);
        } else if (text.charAt(at) == 'u') {
          string.append((char) Integer.parseInt(text, at + 1, at + 5, 16));
          at += 5;
        } else {
          string.append("\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(text.charAt(at++))));
        }
      }
      return string.toString();
    }
  }
}
