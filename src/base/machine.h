#pragma once

#include <cstdint>
#include <string>

namespace parka {

/// The machine's memory, or the least limit of this process's control groups. `root` is where
/// /proc and /sys are.
int64_t AvailableMemory(const std::string& root = "");

}  // namespace parka
