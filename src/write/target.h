#pragma once

#include <functional>
#include <string>

#include "parka/results.h"
#include "storage/storage_options.h"
#include "table/input.h"

namespace parka {

/// A table as a source sees it that writes many commits.
struct WriteTarget {
  Context context;
  std::string root;
  Settings given;
  StorageOptions storage;
  /// The one write path, with the upkeep and the sync that follow a commit.
  std::function<Result<WriteResult>(TableState, Input&, const WriteOptions&)> write;
  /// What comes before and after it, for a host that has the write's steps in its own hands.
  std::function<Status(TableState&, Operation)> clear_way;
  std::function<void(const TableState&, bool with_plans, WriteResult&)> follow_commit;
};

/// Adds the counts of one more commit to `sums`, which takes its instant and position.
inline void AddToSums(const WriteResult& result, WriteResult& sums) {
  sums.instant = result.instant;
  sums.position = result.position;
  sums.sync_error = result.sync_error;
  sums.rows_inserted += result.rows_inserted;
  sums.rows_updated += result.rows_updated;
  sums.rows_deleted += result.rows_deleted;
  sums.rows_rejected += result.rows_rejected;
  sums.files_written += result.files_written;
  sums.bytes_written += result.bytes_written;
  sums.seconds += result.seconds;
}

}  // namespace parka
