#include "write/key_shards.h"

#include <xxhash.h>

#include <algorithm>
#include <numeric>

#include <arrow/api.h>

namespace parka {
namespace {

constexpr int64_t kLookupBytesPerKey = 100;  // Its hash slots, place and hit.
constexpr int64_t kSmallestShard = int64_t{1} << 16;
constexpr int64_t kLargestShard = int64_t{1} << 30;
constexpr uint64_t kShardSeed = 1;  // Not KeyMap's, whose slots would then fill unevenly.

Status VisitShard(const Spool& spool, std::span<const RowRef> rows, std::span<const size_t> indices,
                  const KeyShardVisitor& visit) {
  if (rows.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const ArrayPtr keys, spool.Gather(kSpooledKey, rows));
  spool.Release();
  return visit(indices, std::static_pointer_cast<arrow::StringArray>(keys));
}

int64_t CountShards(const Context& context, const Spool& spool, std::span<const RowRef> rows) {
  int64_t key_bytes = 0;
  for (size_t i = 0, mean = 0; i < rows.size(); ++i) {
    if (i == 0 || rows[i].batch != rows[i - 1].batch) {
      const auto& keys =
          static_cast<const arrow::StringArray&>(spool.Column(rows[i].batch, kSpooledKey));
      mean = keys.total_values_length() / keys.length() + 1;
    }
    key_bytes += static_cast<int64_t>(mean);
  }
  // Gathering from a spill holds the keys twice for a moment.
  const int64_t bytes = 2 * key_bytes + std::ssize(rows) * kLookupBytesPerKey;
  // A spill leaves more room, which the partitions that are searched side by side share.
  const int64_t room = context.memory_bytes / (spool.spilled() ? 2 : 3);
  const int64_t sharers = std::min<int64_t>(context.workers->threads(),
                                            spool.rows() / std::max<int64_t>(1, std::ssize(rows)));
  const int64_t budget =
      std::clamp(room / std::max<int64_t>(1, sharers), kSmallestShard, kLargestShard);
  return std::min<int64_t>(bytes / budget + 1, UINT16_MAX);
}

}  // namespace

Status ForEachKeyShard(const Context& context, const Spool& spool, std::span<const RowRef> rows,
                       const KeyShardVisitor& visit) {
  const int64_t shards = CountShards(context, spool, rows);
  std::vector<size_t> indices;
  if (shards == 1) {
    indices.resize(rows.size());
    std::iota(indices.begin(), indices.end(), 0);
    return VisitShard(spool, rows, indices, visit);
  }

  std::vector<uint16_t> shard_of(rows.size());
  ARROW_RETURN_NOT_OK(VisitKeys(spool, kSpooledKey, rows, [&](size_t i, std::string_view key) {
    shard_of[i] = XXH3_64bits_withSeed(key.data(), key.size(), kShardSeed) % shards;
  }));
  for (int64_t shard = 0; shard < shards; ++shard) {
    indices.clear();
    std::vector<RowRef> shard_rows;
    for (size_t i = 0; i < rows.size(); ++i) {
      if (shard_of[i] != shard) continue;
      indices.push_back(i);
      shard_rows.push_back(rows[i]);
    }
    ARROW_RETURN_NOT_OK(VisitShard(spool, shard_rows, indices, visit));
  }
  return Status::OK();
}

}  // namespace parka
