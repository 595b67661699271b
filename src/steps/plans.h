#pragma once

#include "upkeep/services.h"

// Compaction and clustering for a host that runs their tasks. `action` is kCompaction or
// kClustering.
namespace parka {

/// Leaves a plan pending if the settings make one due.
Status ScheduleIfDue(TableState table, Action action);
/// The oldest that may be taken over, if there is one.
Result<std::optional<StartedPlan>> StartPendingPlan(const TableState& table, Action action,
                                                    Occasion occasion);

}  // namespace parka
