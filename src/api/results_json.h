#pragma once

#include <nlohmann/json.hpp>

#include "parka/results.h"

namespace parka {

using Json = nlohmann::ordered_json;

// What --json prints and the C interface returns. Fields have the names that they have in the
// structs.
Json ToJson(const WriteResult& result);
Json ToJson(const UpkeepResult& result);
Json ToJson(const SyncResult& result);
Json ToJson(const TableInfo& info);
Json ToJson(const TimelineEntry& entry);
Json ToJson(const DataFile& file);
Json ToJson(const Fault& fault);
Json ToJson(const VerifyResult& result);
Json ToJson(const OptionHelp& option);
Json ToJson(const std::vector<PhaseTime>& phases);

template <typename T>
Json ToJson(const std::vector<T>& items) {
  Json list = Json::array();
  for (const T& item : items) list.push_back(ToJson(item));
  return list;
}

}  // namespace parka
