#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "index/slice_search.h"
#include "parka/options.h"
#include "write/keyed_input.h"
#include "write/task.h"

namespace parka {

/// A write's whole input: checked, keyed, and ready to be routed any number of times.
struct Intake {
  std::shared_ptr<Spool> spool;                           ///< With the columns of SpooledSchema.
  std::map<std::string, std::vector<RowRef>> partitions;  ///< The rows of each, in order.
  std::vector<RowRef> unplaced;  ///< Deletes that are yet to join every partition.
  /// The keys of some partitions' rows, as the search for duplicates left them for the lookup.
  std::map<std::string, std::shared_ptr<const WantedKeys>> keys;

  /// The rows of each partition, for loops that run side by side.
  std::vector<std::vector<RowRef>*> RowLists();
  /// Returns the batch's number in the spool.
  Result<uint32_t> Add(const KeyedBatch& keyed, bool with_deletes = true);
};

/// Reads the input to its end, or until it has `most_bytes`. Where `operation` asks for it, the
/// rows of one key are merged, and the rows are sorted.
Result<Intake> TakeIn(const TaskContext& context, KeyedInput& input, Operation operation,
                      int64_t most_bytes = INT64_MAX);

/// What TakeIn does once it has the rows.
Status FinishIntake(const TaskContext& context, IndexKind kind, Operation operation,
                    Intake& intake);
Status SortByKey(const Context& context, Intake& intake);

inline bool Overwrites(Operation operation) {
  return operation == Operation::kOverwrite || operation == Operation::kOverwriteTable;
}

/// Whether the operation looks its keys up in the table.
inline bool LooksUpKeys(Operation operation) {
  return operation == Operation::kUpsert || operation == Operation::kDelete;
}

/// Whether its rows merge with the stored ones of their keys. All that enters a bucket's log does.
inline bool MergesByKey(const TableState& table, IndexKind kind, Operation operation) {
  const bool adds = operation == Operation::kInsert || operation == Operation::kBulkInsert;
  return LooksUpKeys(operation) ||
         (adds && IsBucketed(kind) && table.type == TableType::kMergeOnRead);
}

}  // namespace parka
