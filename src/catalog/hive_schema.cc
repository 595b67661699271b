#include "catalog/hive_schema.h"

#include <arrow/type.h>
#include <nlohmann/json.hpp>

#include "base/errors.h"
#include "base/text.h"

namespace parka {
namespace {

using SparkJson = nlohmann::ordered_json;

/// Hive and Spark have no time of day, and see the number that it is stored as.
std::string FlatHiveType(const arrow::DataType& type) {
  switch (type.id()) {
    case arrow::Type::BOOL:
      return "boolean";
    case arrow::Type::INT32:
    case arrow::Type::TIME32:
      return "int";
    case arrow::Type::INT64:
    case arrow::Type::TIME64:
    case arrow::Type::TIMESTAMP:
      return "bigint";
    case arrow::Type::FLOAT:
    case arrow::Type::DOUBLE:
    case arrow::Type::STRING:
      return type.ToString();
    case arrow::Type::DATE32:
      return "date";
    case arrow::Type::DECIMAL128: {
      const auto& decimal = static_cast<const arrow::DecimalType&>(type);
      return fmt::format("decimal({},{})", decimal.precision(), decimal.scale());
    }
    default:
      return "binary";
  }
}

SparkJson SparkType(const arrow::DataType& type) {
  if (type.id() == arrow::Type::STRUCT) {
    SparkJson fields = SparkJson::array();
    for (const auto& field : type.fields()) {
      fields.push_back({{"name", field->name()},
                        {"type", SparkType(*field->type())},
                        {"nullable", field->nullable()},
                        {"metadata", SparkJson::object()}});
    }
    return {{"type", "struct"}, {"fields", fields}};
  }
  if (type.id() == arrow::Type::LIST) {
    return {{"type", "array"},
            {"elementType", SparkType(*type.field(0)->type())},
            {"containsNull", type.field(0)->nullable()}};
  }
  if (type.id() == arrow::Type::MAP) {
    const auto& item = static_cast<const arrow::MapType&>(type).item_field();
    return {{"type", "map"},
            {"keyType", "string"},
            {"valueType", SparkType(*item->type())},
            {"valueContainsNull", item->nullable()}};
  }
  if (type.id() == arrow::Type::TIMESTAMP) {
    const bool is_local = static_cast<const arrow::TimestampType&>(type).timezone().empty();
    return is_local ? "timestamp_ntz" : "timestamp";
  }
  const std::string name = FlatHiveType(type);
  return name == "int" ? "integer" : name == "bigint" ? "long" : name;
}

}  // namespace

std::string HiveTypeName(const arrow::DataType& type, bool with_timestamps) {
  if (type.id() == arrow::Type::TIMESTAMP && with_timestamps) return "timestamp";
  if (type.id() == arrow::Type::LIST) {
    return fmt::format("array<{}>", HiveTypeName(*type.field(0)->type(), with_timestamps));
  }
  if (type.id() == arrow::Type::MAP) {
    const auto& item = *static_cast<const arrow::MapType&>(type).item_type();
    return fmt::format("map<string,{}>", HiveTypeName(item, with_timestamps));
  }
  if (type.id() != arrow::Type::STRUCT) return FlatHiveType(type);
  std::vector<std::string> fields;
  for (const auto& field : type.fields()) {
    fields.push_back(Lower(field->name()) + ':' + HiveTypeName(*field->type(), with_timestamps));
  }
  return fmt::format("struct<{}>", Join(fields));
}

std::string SparkSchemaJson(const arrow::FieldVector& columns) {
  return SparkType(arrow::StructType(columns)).dump();
}

}  // namespace parka
