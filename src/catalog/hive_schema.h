#pragma once

#include <string>

#include <arrow/type_fwd.h>

namespace parka {

/// Hive's name for a stored type, such as `array<bigint>`. As in Hudi's own sync, timestamps are
/// `bigint` unless `with_timestamps`.
std::string HiveTypeName(const arrow::DataType& type, bool with_timestamps);

/// The columns as the JSON of a Spark struct.
std::string SparkSchemaJson(const arrow::FieldVector& columns);

}  // namespace parka
