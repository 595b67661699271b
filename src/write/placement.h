#pragma once

#include <map>
#include <string>
#include <vector>

#include "index/key_index.h"
#include "write/intake.h"

namespace parka {

struct Update {
  RowRef row;
  int64_t position = KeyHit::kOnlyInLogs;
};

/// A file group, and what this write has for it.
struct Destination {
  const LiveGroup* group = nullptr;  ///< Null for a bucket that has no file yet.
  std::vector<Update> updates;
  std::vector<RowRef> inserts;
  /// Upserts that name another partition than the group's, under an index that moves rows.
  std::vector<Update> strays;
  bool searched = true;      ///< If not, `updates` have no positions, and may be new to a bucket.
  bool revives_key = false;  ///< An upsert meets a key that the logs end by deleting.
};

/// What a write has for one partition.
struct Placement {
  std::map<std::string, Destination> destinations;  ///< By file id.
  std::vector<RowRef> inserts;                      ///< Rows that any group may take.
};
using Placements = std::map<std::string, Placement>;

/// Asks the index, by default the table's, where the rows belong. Without `looks_up`, all are
/// inserts.
Result<Placements> PlaceRows(const LiveGroups& groups, const Intake& intake, IndexKind kind,
                             bool looks_up, const std::string& instant,
                             std::unique_ptr<KeyIndex> index = nullptr);

/// Merges each stray with its stored row. If the result belongs to another partition, it is
/// inserted there and deleted here; a stray that loses moves nothing. Adds rows to the spool.
Status MoveStrays(const SliceContext& context, Spool& spool, Placements& placements);

}  // namespace parka
