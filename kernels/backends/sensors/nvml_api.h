// The little of NVML that is used, declared here so that building needs no NVIDIA header. The
// tests compare it with nvml.h where that is installed.
#pragma once

namespace fleetmark::kernels::nvml {

using Handle = void*;
// NVML's enumerations are passed as these.
using Code = unsigned;
using Wide = unsigned long long;

inline constexpr Code kSuccess = 0;
inline constexpr Code kInsufficientSize = 7;
inline constexpr Code kCoreClock = 1;
inline constexpr Code kMemoryClock = 2;
inline constexpr Code kDieTemperature = 0;
inline constexpr Code kCorrected = 0;
inline constexpr Code kUncorrected = 1;
inline constexpr Code kSinceDriverLoad = 0;

// The other reasons for a low clock are idleness and an operator's settings, which are no fault.
inline constexpr Wide kPowerCap = 0x04;
inline constexpr Wide kHardwareSlowdown = 0x08;
inline constexpr Wide kThermal = 0x20 | 0x40;
inline constexpr Wide kPowerBrake = 0x80;

// No text is longer, and no driver's record of a process is larger.
inline constexpr unsigned kTextBytes = 96;
inline constexpr unsigned kProcessBytes = 64;

// A function's name, and its parameters as a type.
template <typename... Parameters>
struct Function {
  const char* name;
};

using Count = Function<Handle, unsigned*>;
using CountOf = Function<Handle, Code, unsigned*>;
using Text = Function<Handle, char*, unsigned>;

inline constexpr Function<> kInit{"nvmlInit_v2"};
inline constexpr Function<char*, unsigned> kDriverVersion{"nvmlSystemGetDriverVersion"};
inline constexpr Function<const char*, Handle*> kByUuid{"nvmlDeviceGetHandleByUUID"};
inline constexpr Function<const char*, Handle*> kByAddress{"nvmlDeviceGetHandleByPciBusId_v2"};
inline constexpr Function<Handle, Handle*> kCardOf{"nvmlDeviceGetDeviceHandleFromMigDeviceHandle"};
inline constexpr Text kUuid{"nvmlDeviceGetUUID"};
inline constexpr Text kName{"nvmlDeviceGetName"};
inline constexpr Text kVbios{"nvmlDeviceGetVbiosVersion"};
inline constexpr CountOf kClock{"nvmlDeviceGetClockInfo"};
inline constexpr CountOf kMaxClock{"nvmlDeviceGetMaxClockInfo"};
inline constexpr CountOf kTemperature{"nvmlDeviceGetTemperature"};
inline constexpr Count kMilliwatts{"nvmlDeviceGetPowerUsage"};
inline constexpr Count kMilliwattLimit{"nvmlDeviceGetEnforcedPowerLimit"};
inline constexpr Count kLinkWidth{"nvmlDeviceGetCurrPcieLinkWidth"};
inline constexpr Count kMaxLinkWidth{"nvmlDeviceGetMaxPcieLinkWidth"};
inline constexpr Count kLinkGeneration{"nvmlDeviceGetCurrPcieLinkGeneration"};
inline constexpr Count kMaxLinkGeneration{"nvmlDeviceGetMaxPcieLinkGeneration"};
inline constexpr Function<Handle, Wide*> kClockReasons{"nvmlDeviceGetCurrentClocksEventReasons"};
// Its name before driver 535.
inline constexpr Function<Handle, Wide*> kOldClockReasons{
    "nvmlDeviceGetCurrentClocksThrottleReasons"};
inline constexpr Function<Handle, Code, Code, Wide*> kEccErrors{"nvmlDeviceGetTotalEccErrors"};
inline constexpr Function<Handle, unsigned*, void*> kProcesses{
    "nvmlDeviceGetComputeRunningProcesses_v3"};

}  // namespace fleetmark::kernels::nvml
