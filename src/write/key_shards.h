#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include <arrow/array/array_binary.h>

#include "storage/context.h"
#include "write/task_rows.h"

namespace parka {

/// `indices` are places in the rows, ascending, and `keys` are the keys there.
using KeyShardVisitor = std::function<Status(std::span<const size_t> indices,
                                             std::shared_ptr<arrow::StringArray> keys)>;

/// Shows the keys of spooled rows in as many shards as the memory budget needs, split by hash so
/// that all rows of one key are in one shard.
Status ForEachKeyShard(const Context& context, const Spool& spool, std::span<const RowRef> rows,
                       const KeyShardVisitor& visit);

/// Calls `visit(place, key)` for each of the rows, with few of a spill's keys in memory at a time.
template <typename Visit>
Status VisitKeys(const Spool& spool, int column, std::span<const RowRef> rows, Visit visit) {
  constexpr size_t kRowsAtOnce = 65'536;
  for (size_t first = 0; first < rows.size(); first += kRowsAtOnce) {
    const size_t count = std::min(kRowsAtOnce, rows.size() - first);
    ARROW_ASSIGN_OR_RAISE(const ArrayPtr keys, spool.Gather(column, rows.subspan(first, count)));
    const auto& texts = static_cast<const arrow::StringArray&>(*keys);
    for (int64_t row = 0; row < texts.length(); ++row) visit(first + row, texts.GetView(row));
    spool.Release();
  }
  return Status::OK();
}

}  // namespace parka
