#include "base/batches.h"

#include <arrow/api.h>
#include <arrow/compute/api_vector.h>
#include <arrow/util/byte_size.h>

namespace parka {

Result<ArrayPtr> TakeRows(const ArrayPtr& array, std::span<const int64_t> rows) {
  if (rows.empty()) return array->Slice(0, 0);
  const arrow::Int64Array indices(std::ssize(rows), arrow::Buffer::Wrap(rows.data(), rows.size()));
  return arrow::compute::Take(*array, indices, arrow::compute::TakeOptions::NoBoundsCheck());
}

Result<BatchPtr> TakeRows(const BatchPtr& batch, std::span<const int64_t> rows) {
  arrow::ArrayVector columns = batch->columns();
  for (ArrayPtr& column : columns) {
    ARROW_ASSIGN_OR_RAISE(column, TakeRows(column, rows));
  }
  return arrow::RecordBatch::Make(batch->schema(), std::ssize(rows), std::move(columns));
}

Result<BatchPtr> ConcatenateBatches(const SchemaPtr& schema, const std::vector<BatchPtr>& batches) {
  if (batches.empty()) return arrow::RecordBatch::MakeEmpty(schema);
  if (batches.size() == 1) return batches.front();
  return arrow::ConcatenateRecordBatches(batches);
}

int64_t BytesOf(const arrow::RecordBatch& batch) {
  const Result<int64_t> referenced = arrow::util::ReferencedBufferSize(batch);
  return referenced.ok() ? *referenced : arrow::util::TotalBufferSize(batch);
}

int64_t BytesOf(const arrow::Array& array) {
  const Result<int64_t> referenced = arrow::util::ReferencedBufferSize(array);
  return referenced.ok() ? *referenced : arrow::util::TotalBufferSize(array);
}

bool AreSameText(const arrow::Array& left, const arrow::Array& right) {
  if (left.type_id() != arrow::Type::STRING || right.type_id() != arrow::Type::STRING) return false;
  const arrow::ArrayData& one = *left.data();
  const arrow::ArrayData& other = *right.data();
  return (one.offset == other.offset && one.length == other.length &&
          one.buffers == other.buffers) ||
         left.Equals(right);
}

Result<ArrayPtr> RepeatString(std::string_view value, int64_t rows) {
  return arrow::MakeArrayFromScalar(arrow::StringScalar(std::string(value)), rows);
}

}  // namespace parka
