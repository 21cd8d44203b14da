#include "worker/daemon/scout.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <string>
#include <thread>

#include "tests/worker/made_up_host.h"

namespace fleetmark {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

constexpr char kMockGpu[] = "GPU-0123456789abcdef";

class ScoutTest : public ::testing::Test {
 protected:
  ScoutTest() {
    host.AddFunction("0000:29:00.0", "0x1002", "0x038000", "amdgpu");
    setenv("MOCK_GPUS", (host.files / "gpus").c_str(), 1);
    setenv("OCL_ICD_VENDORS", host.files.path().c_str(), 1);
    setenv("CUDA_VISIBLE_DEVICES", "", 1);
    SetDriver("6.1");
  }
  ~ScoutTest() override {
    if (scout) scout->Stop();
  }

  void SetDriver(const std::string& version) {
    host.files.Write("gpus", std::string(kMockGpu) + " 0000:29:00.0 " + version);
  }

  Inventory Discover() { return scout.emplace(options).Discover().value(); }

  void Watch() {
    watcher = std::jthread([this] {
      scout->Watch([&] { return ++looks, idle.load(); },
                   [&](const Inventory& inventory) {
                     const std::lock_guard lock(mutex);
                     published = inventory.devices.at(0).device().driver();
                   });
    });
  }

  std::string PublishedDriver() {
    const std::lock_guard lock(mutex);
    return published;
  }

  bool AwaitLooks(int more) {
    return Eventually([this, goal = looks + more] { return looks >= goal; });
  }

  MadeUpHost host;
  ScoutOptions options{.node = "n1",
                       .setup = {Built("bench-runner"), {kMockGpuBackend}},
                       .access = host.Access(),
                       .period = std::chrono::milliseconds(5)};
  std::optional<Scout> scout;
  std::atomic<bool> idle = true;
  std::atomic<int> looks = 0;
  std::mutex mutex;
  std::string published = "none";
  std::jthread watcher;
};

TEST_F(ScoutTest, ADriversInvalidTextDoesNotLoseItsDevice) {
  const Inventory inventory = Discover();
  ASSERT_NE(inventory.Find(kMockGpu), nullptr);
  EXPECT_EQ(inventory.Find(kMockGpu)->device().model(), "Mock GPU \uFFFD");
}

TEST_F(ScoutTest, OtherBackendsAreSparedOnlyWhileTheNativeOnesReachEveryGpu) {
  // A broken module shows in the inventory if its backend is asked.
  host.files.Write("modules/fleetmark-opencl-broken.so", "");
  options.setup.kernel_dirs.push_back(host.files / "modules");
  const auto asks_opencl = [&] {
    return std::ranges::count(Discover().modules, "opencl-broken", &v1::Module::name) > 0;
  };
  EXPECT_TRUE(asks_opencl());
  options.native_suffices = true;
  EXPECT_FALSE(asks_opencl());
  host.AddFunction("0000:2b:00.0", "0x8086", "0x038000", "");
  EXPECT_TRUE(asks_opencl());
}

TEST_F(ScoutTest, ADriverThatCrashesCostsOnlyItsBackend) {
  host.files.Write("gpus", "crash");
  const Inventory inventory = Discover();
  EXPECT_NE(inventory.Find("n1/cpu"), nullptr);
  EXPECT_THAT(inventory.devices.at(0).missing(),
              AllOf(HasSubstr("signal 6"), HasSubstr("the driver gave up")));
}

TEST_F(ScoutTest, ADriverThatHangsCostsOnlyItsBackend) {
  host.files.Write("gpus", "hang");
  options.timeout = absl::Seconds(3);
  const Inventory inventory = Discover();
  EXPECT_NE(inventory.Find("n1/cpu"), nullptr);
  EXPECT_THAT(inventory.devices.at(0).missing(), HasSubstr("took over 3s"));
}

TEST_F(ScoutTest, AnUpgradeIsNoticedOnceTheWorkerIsIdleAndNothingElseWakesTheDriver) {
  Discover();
  SetDriver("6.2");
  Watch();
  ASSERT_TRUE(AwaitLooks(10));
  EXPECT_EQ(PublishedDriver(), "none");

  idle = false;
  ASSERT_TRUE(AwaitLooks(2));
  host.files.Write("sys/module/amdgpu/version", "6.2");
  ASSERT_TRUE(AwaitLooks(3));
  EXPECT_EQ(PublishedDriver(), "none");

  idle = true;
  EXPECT_TRUE(Eventually([&] { return PublishedDriver() == "6.2"; }));
}

TEST_F(ScoutTest, ADriverThatWasUnloadedIsLeftUnloaded) {
  Discover();
  std::filesystem::remove(host.files / "sys/bus/pci/devices/0000:29:00.0/driver");
  Watch();
  ASSERT_TRUE(AwaitLooks(10));
  EXPECT_EQ(PublishedDriver(), "none");
}

TEST_F(ScoutTest, AMissingDeviceIsLookedForUntilItIsBack) {
  host.files.Write("gpus", "");
  ASSERT_TRUE(Discover().AnyMissing());
  SetDriver("6.1");
  Watch();
  EXPECT_TRUE(Eventually([&] { return PublishedDriver() == "6.1"; }));
}

}  // namespace
}  // namespace fleetmark
