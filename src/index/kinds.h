#pragma once

#include <map>
#include <utility>

#include "index/key_index.h"

// The kinds that OpenKeyIndex chooses from, and what they share.
namespace parka {

std::unique_ptr<KeyIndex> BloomIndex(const LiveGroups& groups, bool global);
std::unique_ptr<KeyIndex> SimpleIndex(const LiveGroups& groups, bool global);
Result<std::unique_ptr<KeyIndex>> OpenBucketIndex(const LiveGroups& groups, IndexKind kind,
                                                  const std::string& instant);
/// These two fall back on the bloom index where what they store cannot be had.
Result<std::unique_ptr<KeyIndex>> OpenRecordIndex(const LiveGroups& groups, bool global);
Result<std::unique_ptr<KeyIndex>> OpenMappedIndex(const LiveGroups& groups, IndexKind kind,
                                                  const std::string& instant);

/// Reads the groups of `partition` or, with none, of the whole table.
Result<std::vector<GroupHits>> SearchGroups(const LiveGroups& groups,
                                            const std::optional<std::string>& partition,
                                            const WantedKeys& wanted, Narrowing narrowing);

/// What a stored index says: rows of the wanted keys, by partition and file id.
using KeysByGroup = std::map<std::pair<std::string, std::string>, std::vector<int64_t>>;

/// Reads each named group for its keys, and searches for those that are not there.
Result<std::vector<GroupHits>> ConfirmInGroups(const LiveGroups& groups,
                                               const std::optional<std::string>& partition,
                                               const WantedKeys& wanted,
                                               const KeysByGroup& by_group);

/// Searches for the keys in `doubtful`, of which a stored index was wrong, and adds their hits.
Status SearchForDoubtful(const LiveGroups& groups, const std::optional<std::string>& partition,
                         const WantedKeys& wanted, const std::vector<int64_t>& doubtful,
                         std::vector<GroupHits>& found);

}  // namespace parka
