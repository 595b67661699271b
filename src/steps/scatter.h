#pragma once

#include <cstdint>

#include "steps/packet.h"

namespace parka {

/// Which rows must meet in one worker.
enum class Spread : uint8_t {
  kAnywhere,
  kByKey,
  kByBucket,  ///< Fixed buckets only.
  kByPartition,
};

/// What the first exchange of this write must be.
Spread SpreadOf(const Settings& settings, IndexKind index, Operation operation);
inline Spread SpreadOf(const WriteSite& site) {
  return SpreadOf(site.table().settings, site.index(), site.operation());
}
/// Whether the rows then need assigning, and a second exchange.
bool NeedsAssigning(IndexKind index, Operation operation);

/// What Hudi's Flink options ask for.
Operation StreamOperationOf(const Settings& given);
/// As in Flink, a partitioned table that a stream of upserts creates has a global index by default.
void AddStreamIndexDefault(const TableState& table, Operation operation, Settings& given);

/// The key step: checks rows and gives them their keys and partitions.
class RowKeyer {
 public:
  /// `rejects` may be null.
  static Result<std::unique_ptr<RowKeyer>> Make(SitePtr site, Rejects* rejects = nullptr);
  Result<std::vector<KeyedBatch>> Key(const InputBatch& rows) const {
    return keyed_->KeyAll({rows});
  }
  /// The rows are stored keys and partition paths, and become deletes that always win.
  Result<std::vector<KeyedBatch>> KeyStoredDeletes(const InputBatch& rows) const;

 private:
  SitePtr site_;
  std::optional<KeyedInput> keyed_;
};

/// Cuts a batch into a packet for each of `receivers` that gets rows. It has no unplaced deletes.
Status Scatter(const WriteSite& site, const KeyedBatch& keyed, Spread spread, int receivers,
               const PacketSink& sink);

}  // namespace parka
