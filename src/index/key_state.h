#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "index/key_index.h"

namespace parka {

/// What a stream remembers of the stored keys: a file group for the hash of each. So a new key
/// costs no file at all, and a known one only its own group's. Before each lookup it reads the keys
/// of whatever files are new to it, whoever wrote them. Once it outgrows its budget it is dropped,
/// and the table's own index serves. Safe to call from many threads.
class KeyState {
 public:
  explicit KeyState(int64_t memory_bytes) : memory_bytes_(memory_bytes) {}

  /// Reads one of `shares` parts of the table ahead of the first lookup.
  Status Load(const TableState& table, int share, int shares);
  /// Null if the table's own index is to be used. `groups` must outlive it.
  std::unique_ptr<KeyIndex> Over(const LiveGroups& groups, IndexKind kind);

 private:
  class Index;
  struct Group {
    FileSlice read;  // With the files whose keys are known.
    bool is_live = true;
  };
  static constexpr uint32_t kInSeveralGroups = UINT32_MAX;

  // The caller of these holds the mutex.
  uint32_t NumberOf(const FileSlice& slice);
  void Learn(const Context& context, const arrow::StringArray& keys, uint64_t seed, uint32_t group);
  /// Lets go of it while it reads, if it is given `lock`.
  Status CatchUp(const LiveGroups& groups, const FileSlice& slice, bool global,
                 std::unique_lock<std::mutex>* lock);

  int64_t memory_bytes_;
  std::mutex mutex_;
  bool is_dropped_ = false;
  std::map<std::pair<std::string, std::string>, uint32_t> numbers_;  // By partition and file id.
  std::vector<Group> groups_;
  absl::flat_hash_map<uint64_t, uint32_t> group_of_hash_;
};

}  // namespace parka
