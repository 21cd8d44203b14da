#include <gtest/gtest.h>

#include <string>
#include <type_traits>

#include "kernels/backends/sensors/nvml_api.h"

#if __has_include(<nvml.h>)
#include <nvml.h>
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#endif

namespace fleetmark::kernels::nvml {
namespace {

#ifdef NVML_API_VERSION

// Whether a value of our type can be passed as one of theirs.
template <typename Ours, typename Theirs>
constexpr bool PassesAs() {
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    return PassesAs<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
  } else if constexpr (std::is_enum_v<Theirs>) {
    return std::is_same_v<Ours, std::underlying_type_t<Theirs>>;
  } else {
    return std::is_same_v<Ours, Theirs> || (std::is_void_v<Ours> && std::is_class_v<Theirs>);
  }
}

template <typename... Ours, typename... Theirs>
void ExpectSameFunction(Function<Ours...> ours, const std::string& name,
                        nvmlReturn_t (*)(Theirs...)) {
  EXPECT_EQ(ours.name, name);
  EXPECT_TRUE((PassesAs<Ours, Theirs>() && ...)) << name;
}

#define EXPECT_DECLARES(ours, name) ExpectSameFunction(ours, #name, decltype(&name){})

TEST(NvmlHeader, AgreesWithOurDeclarations) {
  EXPECT_DECLARES(kInit, nvmlInit_v2);
  EXPECT_DECLARES(kDriverVersion, nvmlSystemGetDriverVersion);
  EXPECT_DECLARES(kByUuid, nvmlDeviceGetHandleByUUID);
  EXPECT_DECLARES(kByAddress, nvmlDeviceGetHandleByPciBusId_v2);
  EXPECT_DECLARES(kCardOf, nvmlDeviceGetDeviceHandleFromMigDeviceHandle);
  EXPECT_DECLARES(kUuid, nvmlDeviceGetUUID);
  EXPECT_DECLARES(kName, nvmlDeviceGetName);
  EXPECT_DECLARES(kVbios, nvmlDeviceGetVbiosVersion);
  EXPECT_DECLARES(kClock, nvmlDeviceGetClockInfo);
  EXPECT_DECLARES(kMaxClock, nvmlDeviceGetMaxClockInfo);
  EXPECT_DECLARES(kTemperature, nvmlDeviceGetTemperature);
  EXPECT_DECLARES(kMilliwatts, nvmlDeviceGetPowerUsage);
  EXPECT_DECLARES(kMilliwattLimit, nvmlDeviceGetEnforcedPowerLimit);
  EXPECT_DECLARES(kLinkWidth, nvmlDeviceGetCurrPcieLinkWidth);
  EXPECT_DECLARES(kMaxLinkWidth, nvmlDeviceGetMaxPcieLinkWidth);
  EXPECT_DECLARES(kLinkGeneration, nvmlDeviceGetCurrPcieLinkGeneration);
  EXPECT_DECLARES(kMaxLinkGeneration, nvmlDeviceGetMaxPcieLinkGeneration);
  EXPECT_DECLARES(kClockReasons, nvmlDeviceGetCurrentClocksEventReasons);
  EXPECT_DECLARES(kOldClockReasons, nvmlDeviceGetCurrentClocksThrottleReasons);
  EXPECT_DECLARES(kEccErrors, nvmlDeviceGetTotalEccErrors);
  EXPECT_DECLARES(kProcesses, nvmlDeviceGetComputeRunningProcesses_v3);

  EXPECT_EQ(kSuccess, NVML_SUCCESS);
  EXPECT_EQ(kInsufficientSize, NVML_ERROR_INSUFFICIENT_SIZE);
  EXPECT_EQ(kCoreClock, NVML_CLOCK_SM);
  EXPECT_EQ(kMemoryClock, NVML_CLOCK_MEM);
  EXPECT_EQ(kDieTemperature, NVML_TEMPERATURE_GPU);
  EXPECT_EQ(kCorrected, NVML_MEMORY_ERROR_TYPE_CORRECTED);
  EXPECT_EQ(kUncorrected, NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
  EXPECT_EQ(kSinceDriverLoad, NVML_VOLATILE_ECC);
  EXPECT_EQ(kPowerCap, nvmlClocksEventReasonSwPowerCap);
  EXPECT_EQ(kHardwareSlowdown, nvmlClocksThrottleReasonHwSlowdown);
  EXPECT_EQ(kThermal,
            nvmlClocksEventReasonSwThermalSlowdown | nvmlClocksThrottleReasonHwThermalSlowdown);
  EXPECT_EQ(kPowerBrake, nvmlClocksThrottleReasonHwPowerBrakeSlowdown);
  EXPECT_GE(kTextBytes, NVML_DEVICE_NAME_V2_BUFFER_SIZE);
  EXPECT_GE(kTextBytes, NVML_DEVICE_UUID_V2_BUFFER_SIZE);
  EXPECT_GE(kProcessBytes, sizeof(nvmlProcessInfo_t));
}

#else

TEST(NvmlHeader, AgreesWithOurDeclarations) {
  GTEST_SKIP() << "no CUDA toolkit here has nvml.h; tests/run.sh --all installs one";
}

#endif

}  // namespace
}  // namespace fleetmark::kernels::nvml
