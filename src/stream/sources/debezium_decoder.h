#pragma once

namespace parka {

/// The column that holds each change's position in its database's log, and orders a new table.
inline constexpr const char* kEventPositionColumn = "_event_position";

}  // namespace parka
