// Kernels, devices and drivers that go wrong.
#include <gmock/gmock.h>

#include <csignal>
#include <optional>
#include <string>

#include "tests/end_to_end/cluster.h"

namespace fleetmark {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

struct KernelFault {
  std::string variant;
  std::string verdict;
  std::string kernel = "faulty";
};

void PrintTo(const KernelFault& fault, std::ostream* stream) { *stream << fault.variant; }

class KernelFaultTest : public ::testing::TestWithParam<KernelFault> {};

TEST_P(KernelFaultTest, ItIsEvidenceWithoutASpeedAndTheNextPointRuns) {
  const KernelFault& fault = GetParam();
  TestCluster cluster;
  cluster.StartCoordinator();
  cluster.StartWorker("n1", {"--kernel-dir", kFaultyKernels});
  const Finished job =
      cluster.Benchctl({"submit", "--kernel", fault.kernel, "--variant", fault.variant, "--sizes",
                        "1001,1002", "--cache", "hot", "--samples", "2", "--point-timeout",
                        fault.verdict == "timeout" ? "3s" : "2m", "--format", "csv"});
  EXPECT_EQ(job.status, 1) << job;
  EXPECT_THAT(job.Column("verdict"), ElementsAre(fault.verdict, "ok"));
  EXPECT_THAT(job.Column("reason"), ElementsAre(Not(IsEmpty()), IsEmpty()));
  EXPECT_THAT(job.Column("gb_per_s"), ElementsAre(IsEmpty(), Not(IsEmpty())));
}

INSTANTIATE_TEST_SUITE_P(Each, KernelFaultTest,
                         ::testing::Values(KernelFault{"one_wrong", "wrong"},
                                           KernelFault{"drops_last", "wrong", "reduce"},
                                           KernelFault{"overrun", "wrong"},
                                           KernelFault{"crash", "failed"},
                                           KernelFault{"hang", "timeout"}));

TEST(HangTest, ItHoldsUpNoOtherNodeAndCtrlCEndsIt) {
  TestCluster cluster;
  cluster.StartCoordinator();
  const Running& stuck = cluster.StartWorker("n1", {"--kernel-dir", kFaultyKernels});
  cluster.StartWorker("n2");
  const Running& job =
      cluster.Start("benchctl", {"submit", "--node", "n1", "--kernel", "faulty", "--variant",
                                 "hang", "--sizes", "2,3,4", "--cache", "hot", "--format", "csv"});
  ASSERT_TRUE(job.AwaitText(",ok,"));
  EXPECT_EQ(cluster.Benchctl(SmallJob({"--node", "n2"})).status, 0);

  const Finished cancelled = job.Stop(SIGINT);
  EXPECT_EQ(cancelled.status, 4) << cancelled;
  EXPECT_THAT(cancelled.Column("verdict"), ElementsAre("ok", "cancelled", "cancelled"));
  EXPECT_TRUE(Eventually([&] { return ChildrenOf(stuck.pid()).empty(); }));
  EXPECT_EQ(cluster.Benchctl(SmallJob({"--node", "n1"})).status, 0);
}

// A node with one AMD GPU on its bus, as a private mount shows it to the worker.
class DeviceFaultTest : public ::testing::Test {
 protected:
  void SetUp() override {
    cluster.folder().Write("bus/0000:29:00.0/vendor", "0x1002");
    cluster.folder().Write("bus/0000:29:00.0/class", "0x038000");
    if (RunToEnd(OnMadeUpBus("true")).status != 0) {
      GTEST_SKIP() << "only root can make up a PCI bus";
    }
    cluster.environment()["MOCK_GPUS"] = cluster.folder() / "gpus";
    cluster.environment()["CUDA_VISIBLE_DEVICES"] = kGpu;
    cluster.environment()["ROCR_VISIBLE_DEVICES"] = "0";
    cluster.StartCoordinator();
  }

  Arguments OnMadeUpBus(const std::string& script) const {
    return {"unshare",
            "--mount",
            "sh",
            "-c",
            "mount --bind $0 /sys/bus/pci/devices && " + script,
            cluster.folder() / "bus",
            Built("workerd"),
            "--kernel-dir",
            kMockGpuBackend};
  }

  void StartWorker() {
    worker.emplace(OnMadeUpBus("exec \"$@\""), cluster.environment());
    EXPECT_TRUE(worker->AwaitText("attached to"));
  }

  bool EventuallyListed(const std::string& state) {
    return Eventually([&] {
      const CsvRecord first = cluster.Benchctl({"nodes", "--format", "csv"}).Rows().at(0);
      return first.at("device") == kGpu && first.at("state") == state;
    });
  }

  static constexpr char kGpu[] = "GPU-0123456789abcdef";
  TestCluster cluster;
  std::optional<Running> worker;
};

TEST_F(DeviceFaultTest, AGpuThatVanishesKeepsFailingUntilItIsBack) {
  const std::string present = std::string(kGpu) + " 0000:29:00.0 6.1";
  cluster.folder().Write("gpus", present);
  StartWorker();

  cluster.folder().Write("gpus", "");
  for (int round = 0; round < 2; ++round) {
    const Finished job = cluster.Benchctl(SmallJob());
    EXPECT_EQ(job.status, 1) << job;
    EXPECT_THAT(job.Column("verdict"), ElementsAre("failed"));
    EXPECT_THAT(job.Column("device"), ElementsAre(kGpu));
    EXPECT_TRUE(EventuallyListed("missing"));
  }

  cluster.folder().Write("gpus", present);
  worker->Signal(SIGHUP);
  EXPECT_TRUE(EventuallyListed("idle"));
}

TEST_F(DeviceFaultTest, AGpuNodeWithADeadDriverFailsRatherThanMeasureItsCpu) {
  cluster.folder().Write("gpus", "crash");
  StartWorker();

  const Finished job = cluster.Benchctl(SmallJob());
  EXPECT_EQ(job.status, 1) << job;
  EXPECT_THAT(job.Column("verdict"), ElementsAre("failed"));
  EXPECT_THAT(job.Column("reason"),
              Contains(AllOf(HasSubstr("no driver is bound"), HasSubstr("the driver gave up"))));
  EXPECT_EQ(cluster.Benchctl(SmallJob({"--backend", "cpu"})).status, 0);
}

}  // namespace
}  // namespace fleetmark
