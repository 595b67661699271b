#pragma once

#include "table/table_state.h"

namespace parka {

/// What Hudi's Flink options ask for.
Operation StreamOperationOf(const Settings& given);
/// As in Flink, a partitioned table that a stream of upserts creates has a global index by default.
void AddStreamIndexDefault(const TableState& table, Operation operation, Settings& given);

}  // namespace parka
