#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>
#include <string>

#include "kernels/backends/sensors/monitors.h"

namespace fleetmark::kernels {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

std::unique_ptr<Monitor> OpenCard(const std::string& id, const std::string& address = "") {
  return OpenNvmlMonitor({.id = id, .pci_address = address}, FAKE_NVML);
}

TEST(Nvml, ReadsWhatTheDriverHasAndLeavesTheRestEmpty) {
  const auto monitor = OpenCard("GPU-idle", "0000:3b:00.0");
  Sensors sensors = monitor->ReadLoad();
  monitor->AddStatus(sensors);
  EXPECT_EQ(sensors.core_clock_mhz, 345);
  EXPECT_EQ(sensors.memory_clock_mhz, 2619);
  EXPECT_EQ(sensors.power_w, 71.5);
  EXPECT_EQ(sensors.power_limit_w, 700);
  EXPECT_EQ(sensors.temperature_c, 41);
  EXPECT_EQ(sensors.ecc_corrected, 12);
  EXPECT_EQ(sensors.ecc_uncorrected, 0);
  EXPECT_EQ(sensors.link_width, 8);
  EXPECT_EQ(sensors.max_link_width, 16);
  EXPECT_FALSE(sensors.link_generation || sensors.max_core_clock_mhz);
  EXPECT_THAT(sensors.invalid, IsEmpty());
}

TEST(Nvml, IdlenessAndAnOperatorsClocksAreNotThrottling) {
  EXPECT_THAT(OpenCard("GPU-idle")->ReadLoad().throttle_reasons, IsEmpty());
  EXPECT_THAT(OpenCard("GPU-broken")->ReadLoad().throttle_reasons,
              ElementsAre("power_cap", "thermal", "hardware_slowdown"));
}

TEST(Nvml, AnAbsurdReadingIsMarkedAndLeftOut) {
  const auto monitor = OpenCard("GPU-broken");
  Sensors sensors = monitor->ReadLoad();
  monitor->AddStatus(sensors);
  EXPECT_THAT(sensors.invalid, ElementsAre("power_w", "temperature_c"));
  EXPECT_FALSE(sensors.power_w || sensors.temperature_c);
  EXPECT_EQ(sensors.core_clock_mhz, 345);
}

TEST(Nvml, TheUuidOutranksTheAddress) {
  EXPECT_EQ(OpenCard("GPU-idle", "0000:86:00.0")->ReadLoad().temperature_c, 41);
  EXPECT_EQ(OpenCard("no-uuid", "0000:86:00.0")->ReadLoad().temperature_c, 63);
  EXPECT_EQ(OpenCard("GPU-stranger", "0000:86:00.0"), nullptr);
}

TEST(Nvml, AnInstanceHasItsOwnProcessesAndItsCardsSensors) {
  for (const char* id : {"MIG-slice", "GPU-slice"}) {
    const auto monitor = OpenCard(id, "0000:86:00.0");
    DeviceInfo info;
    monitor->Describe(info);
    EXPECT_EQ(info.partition, "1g.5gb");
    EXPECT_EQ(info.driver, "580.65.06");
    EXPECT_EQ(info.vbios, "96.00.74");
    EXPECT_EQ(monitor->CountProcesses(), 1);
    EXPECT_THAT(monitor->ReadLoad().throttle_reasons, ElementsAre("power_brake"));
  }
}

TEST(Nvml, CountsAnyNumberOfProcesses) {
  EXPECT_EQ(OpenCard("GPU-idle")->CountProcesses(), 0);
  EXPECT_EQ(OpenCard("GPU-broken")->CountProcesses(), 99);
}

TEST(Nvml, ANodeWithoutTheLibraryHasNoReadings) {
  EXPECT_EQ(OpenNvmlMonitor({.id = "GPU-idle"}, "/no/such/library.so"), nullptr);
  EXPECT_FALSE(OpenMonitor({.id = kCpuId})->ReadLoad().power_w);
}

}  // namespace
}  // namespace fleetmark::kernels
