#include "steps/plans.h"

namespace parka {

Status ScheduleIfDue(TableState table, Action action) {
  table.given.Put(Option::kScheduleOnly, "true");
  table.settings.Put(Option::kScheduleOnly, "true");
  return (action == Action::kCompaction ? CompactIfDue(table) : ClusterIfDue(table)).status();
}

Result<std::optional<StartedPlan>> StartPendingPlan(const TableState& table, Action action,
                                                    Occasion occasion) {
  return action == Action::kCompaction ? StartPendingCompaction(table, occasion)
                                       : StartPendingClustering(table, occasion);
}

}  // namespace parka
