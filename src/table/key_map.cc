#include "table/key_map.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include <arrow/array.h>
#include <xxhash.h>

namespace parka {

template <typename KeyAt, typename Visit>
void KeyMap::ForEachSlot(int64_t rows, const KeyAt& key_at, bool expects_hits,
                         const Visit& visit) const {
  // A probe reads a slot, an offset and a key, each at a place that the last one gave. Taking a run
  // of keys through one stage at a time lets their cache misses overlap.
  constexpr int64_t kRun = 64;
  constexpr size_t kSlotsInCache = 1 << 17;
  std::array<uint64_t, kRun> hashes{};
  std::array<uint32_t, kRun> likely_rows{};
  const size_t mask = slots_.size() - 1;
  const int32_t* offsets = keys_->raw_value_offsets();
  const auto tag_of = [](uint64_t hash) { return static_cast<uint32_t>(hash >> 32) | 1; };
  for (int64_t start = 0; start < rows; start += kRun) {
    const int64_t count = std::min(kRun, rows - start);
    for (int64_t i = 0; i < count; ++i) {
      const std::string_view key = key_at(start + i);
      hashes[i] = XXH3_64bits(key.data(), key.size());
      __builtin_prefetch(&slots_[hashes[i] & mask]);
    }
    if (slots_.size() > kSlotsInCache && expects_hits) {
      for (int64_t i = 0; i < count; ++i) {
        const Slot& slot = slots_[hashes[i] & mask];
        likely_rows[i] =
            (slot.tag == tag_of(hashes[i]) ? slot : slots_[(hashes[i] + 1) & mask]).row;
        __builtin_prefetch(offsets + likely_rows[i]);
      }
      for (int64_t i = 0; i < count; ++i) {
        __builtin_prefetch(keys_->raw_data() + offsets[likely_rows[i]]);
        __builtin_prefetch(keys_->raw_data() + offsets[likely_rows[i] + 1]);
      }
    }
    for (int64_t i = 0; i < count; ++i) {
      const uint32_t tag = tag_of(hashes[i]);
      size_t position = hashes[i] & mask;
      for (; slots_[position].tag != 0; position = (position + 1) & mask) {
        const Slot& slot = slots_[position];
        if (slot.tag == tag && keys_->GetView(slot.row) == key_at(start + i)) break;
      }
      visit(start + i, position, tag);
    }
  }
}

KeyMap::KeyMap(const arrow::StringArray& keys) : keys_(&keys) {
  // Most probes of a small map miss, and miss soonest if it is sparse.
  const size_t rows = keys.length();
  slots_.resize(std::bit_ceil(std::max(2 * rows + 1, std::min<size_t>(32 * rows, 1 << 17))));
  const auto key_at = [&](int64_t row) { return keys.GetView(row); };
  ForEachSlot(keys.length(), key_at, /*expects_hits=*/false,
              [&](int64_t row, size_t position, uint32_t tag) {
                Slot& slot = slots_[position];
                if (slot.tag != 0 && numbers_.empty()) {
                  numbers_.resize(rows);
                  std::iota(numbers_.begin(), numbers_.begin() + row, 0);
                }
                if (!numbers_.empty()) numbers_[row] = slot.tag == 0 ? size_ : numbers_[slot.row];
                if (slot.tag != 0) return;
                slot = {tag, static_cast<uint32_t>(row)};
                ++size_;
              });
}

template <typename KeyAt>
std::vector<KeyMap::Match> KeyMap::FindEach(int64_t rows, const KeyAt& key_at) const {
  std::vector<Match> matches;
  ForEachSlot(rows, key_at, /*expects_hits=*/true,
              [&](int64_t row, size_t position, uint32_t /*tag*/) {
                if (slots_[position].tag != 0)
                  matches.push_back({row, NumberOfRow(slots_[position].row)});
              });
  return matches;
}

std::vector<KeyMap::Match> KeyMap::Find(const arrow::StringArray& probed) const {
  return FindEach(probed.length(), [&](int64_t row) { return probed.GetView(row); });
}

std::vector<KeyMap::Match> KeyMap::Find(std::span<const std::string_view> probed) const {
  return FindEach(std::ssize(probed), [&](int64_t row) { return probed[row]; });
}

}  // namespace parka
