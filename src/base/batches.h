#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include <arrow/type_fwd.h>

#include "base/errors.h"

namespace parka {

using ArrayPtr = std::shared_ptr<arrow::Array>;
using BatchPtr = std::shared_ptr<arrow::RecordBatch>;
using BufferPtr = std::shared_ptr<arrow::Buffer>;
using SchemaPtr = std::shared_ptr<arrow::Schema>;

/// The given rows, in the given order. They must be in range.
Result<ArrayPtr> TakeRows(const ArrayPtr& array, std::span<const int64_t> rows);
Result<BatchPtr> TakeRows(const BatchPtr& batch, std::span<const int64_t> rows);

/// One batch of `schema`, also from none. A single batch is returned as it is.
Result<BatchPtr> ConcatenateBatches(const SchemaPtr& schema, const std::vector<BatchPtr>& batches);

/// The bytes that are referred to, which for a slice are fewer than its buffers hold.
int64_t BytesOf(const arrow::RecordBatch& batch);
int64_t BytesOf(const arrow::Array& array);

/// Whether both are text, and equal. It takes no time if they share their buffers.
bool AreSameText(const arrow::Array& left, const arrow::Array& right);

/// A string column that holds `value` in every row.
Result<ArrayPtr> RepeatString(std::string_view value, int64_t rows);

}  // namespace parka
