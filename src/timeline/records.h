#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <nlohmann/json.hpp>

#include "timeline/timeline.h"

// The Avro plans and results of instants. Those of other writers may have
// any shape, so these accessors take what is absent or of another type for empty.
namespace parka {

const nlohmann::json& MemberOf(const nlohmann::json& record, std::string_view field);
std::string TextOf(const nlohmann::json& record, std::string_view field);
std::vector<std::string> TextsOf(const nlohmann::json& record, std::string_view field);

/// Publishes the file of `instant.state`, holding one record of Hudi's schema `record_name`.
Status WriteRecord(const Timeline& timeline, const Instant& instant, std::string_view record_name,
                   const nlohmann::json& record);

/// Removes the files of a pending instant, durably.
Status DropPending(const Timeline& timeline, const Instant& pending);

/// The instants of one action, oldest first.
std::vector<Instant> InstantsOf(const Timeline& timeline, Action action);
std::vector<Instant> PendingInstantsOf(const Timeline& timeline, Action action);

}  // namespace parka
