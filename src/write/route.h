#pragma once

#include <string>
#include <vector>

#include "txn/transaction.h"
#include "write/placement.h"

namespace parka {

/// Where the rows of one attempt go.
struct Route {
  std::vector<WriteTask> tasks;
  std::vector<TaskRows> rows;  ///< Of each task.
  Assumptions assumptions;
};

/// Finds the file group of every key, and sizes the files that take the new ones. Changes no file
/// of the table but its index. Conflict if a pending clustering holds a file group that must
/// change.
Result<Route> RouteRows(const TaskContext& context, Intake& intake, Operation operation,
                        const std::string& instant);

/// One of several workers that route the rows of one instant.
struct Share {
  int index = 0;
  int count = 1;
  bool tops_up = true;  ///< Whether its inserts may go to the small files that it owns.
};

/// The one of `count` workers that may write the file group.
int OwnerOf(const std::string& partition, const std::string& file_id, int count);

// The parts of RouteRows before and after PlaceRows.
Result<std::unique_ptr<LiveGroups>> GroupsToWrite(const TaskContext& context, Operation operation);
Result<Route> RoutePlacements(const LiveGroups& groups, Intake& intake, Placements& placements,
                              Operation operation, const std::string& instant, Share share = {});

}  // namespace parka
