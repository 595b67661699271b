#include "base/machine.h"

#include <fstream>

#include "support/testing.h"

namespace parka::testing {
namespace {

int64_t MemoryGiven(const std::map<std::string, std::string>& files) {
  const TempFolder root;
  for (const auto& [name, text] : files) {
    const std::filesystem::path path = root / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text << "\n";
  }
  return AvailableMemory(root.path());
}

TEST(AvailableMemory, IsTheLeastLimitOfTheGroupsAboveTheProcess) {
  const std::string groups = "proc/self/cgroup";
  EXPECT_EQ(MemoryGiven({{groups, "0::/"}, {"sys/fs/cgroup/memory.max", "1000"}}), 1000);
  EXPECT_EQ(MemoryGiven({{groups, "0::/pod/job"},
                         {"sys/fs/cgroup/pod/memory.max", "2000"},
                         {"sys/fs/cgroup/pod/job/memory.max", "max"}}),
            2000);
  EXPECT_EQ(MemoryGiven({{groups, "5:cpu:/other\n4:memory:/docker/unseen"},
                         {"sys/fs/cgroup/memory/other/memory.limit_in_bytes", "5"},
                         {"sys/fs/cgroup/memory/memory.limit_in_bytes", "3000"}}),
            3000);
  EXPECT_GT(MemoryGiven({{groups, "0::/"}, {"sys/fs/cgroup/memory.max", "max"}}), 1 << 28);
}

}  // namespace
}  // namespace parka::testing
