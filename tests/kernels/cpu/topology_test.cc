#include "kernels/backends/cpu/topology.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "tests/scratch_folder.h"

namespace fleetmark::kernels::cpu {
namespace {

// Two chiplets with 32 MiB and two cores each. CPUs 2c and 2c + 1 are the threads of core c.
class TwoChiplets : public testing::Test {
 protected:
  TwoChiplets() {
    root_.Write("proc/cpuinfo", "processor\t: 0\nmodel\t\t: 1\nmodel name\t: Made-up 7763  \n");
    const auto range = [](int cpu, int width) {
      return std::to_string(cpu / width * width) + "-" +
             std::to_string((cpu / width + 1) * width - 1) + "\n";
    };
    for (int cpu = 0; cpu < 8; ++cpu) {
      const std::string folder = "sys/devices/system/cpu/cpu" + std::to_string(cpu);
      root_.Write(folder + "/topology/thread_siblings_list", range(cpu, 2));
      root_.Write(folder + "/cache/index2/shared_cpu_list", range(cpu, 2));
      root_.Write(folder + "/cache/index2/size", "512K\n");
      root_.Write(folder + "/cache/index3/shared_cpu_list", range(cpu, 4));
      root_.Write(folder + "/cache/index3/size", "32768K\n");
    }
  }

  ScratchFolder root_;
};

TEST_F(TwoChiplets, TheCacheIsTheSumOfThoseThatTheGrantedCpusReach) {
  EXPECT_EQ(ReadTopology({0, 1, 2, 3, 4, 5, 6, 7}, 8, root_.path()).cache_bytes, 64U << 20);
  EXPECT_EQ(ReadTopology({4, 5, 7}, 3, root_.path()).cache_bytes, 32U << 20);
}

TEST_F(TwoChiplets, AQuotaIsSpentOnWholeCoresBeforeSecondThreads) {
  EXPECT_THAT(ReadTopology({0, 1, 2, 3, 5}, 4, root_.path()).cpus,
              testing::ElementsAre(0, 2, 5, 1));
}

TEST_F(TwoChiplets, TheModelIsItsNameWithoutPadding) {
  EXPECT_EQ(ReadTopology({0}, 1, root_.path()).model, "Made-up 7763");
}

TEST(HiddenTopology, StillGivesCpusAModelAndAnAmpleCache) {
  const ScratchFolder empty;
  const Topology topology = ReadTopology({3, 9}, 8, empty.path());
  EXPECT_THAT(topology.cpus, testing::ElementsAre(3, 9));
  EXPECT_THAT(topology.model, testing::EndsWith(" CPU"));
  EXPECT_GE(topology.cache_bytes, 64U << 20);
}

}  // namespace
}  // namespace fleetmark::kernels::cpu
