#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <string>
#include <string_view>

#include "kernels/backends/gpu/properties.cuh"
#include "kernels/backends/gpu/runtime.cuh"

#ifdef __HIPCC__
#include <unistd.h>
#endif

namespace fleetmark::kernels::gpu {
namespace {

// Dense floating-point operations per clock on one multiprocessor or compute unit. 0 where there is
// no such unit, or where products of one architecture differ.
struct Architecture {
  std::string_view name;
  int f64;
  int f32;
  int matrix_f64;
  int matrix_tf32;
  int matrix_bf16;
  int matrix_f16;
  int matrix_f32;
  // Transfers per pin in each cycle of the memory clock that the driver reports.
  int memory_transfers = 2;
};

// From CDNA2 on, f32 is the packed rate, twice that of plain instructions.
constexpr std::array<Architecture, 11> kArchitectures = {{
    {"sm_70", 64, 128, 64, 0, 0, 1024, 128},
    {"sm_75", 4, 128, 4, 0, 0, 0, 128},
    {"sm_80", 64, 128, 128, 1024, 2048, 2048, 128},
    {"sm_86", 4, 256, 4, 0, 0, 0, 256},
    {"sm_89", 4, 256, 4, 0, 0, 0, 256},
    {"sm_90", 128, 256, 256, 2048, 4096, 4096, 256},
    {"sm_100", 128, 256, 128, 4096, 8192, 8192, 256},
    {"gfx906", 0, 128, 0, 0, 0, 0, 128},
    {"gfx908", 64, 128, 64, 0, 512, 1024, 256},
    {"gfx90a", 128, 256, 256, 0, 1024, 1024, 256},
    {"gfx942", 128, 256, 256, 1024, 2048, 2048, 256, 4},
}};

cudaDeviceProp PropertiesOf(int ordinal) {
  cudaDeviceProp properties{};
  Require(cudaGetDeviceProperties(&properties, ordinal), "query the device");
  return properties;
}

#ifdef __HIPCC__

std::string ArchitectureName(const cudaDeviceProp& properties) {
  const std::string with_features = properties.gcnArchName;
  return with_features.substr(0, with_features.find(':'));
}

std::string IdOf(int ordinal, const cudaDeviceProp&, const std::string& pci_address) {
  // ROCm's UUID is 16 hexadecimal digits as text. Cards without a serial number give "XX".
  hipUUID uuid{};
  Require(hipDeviceGetUuid(&uuid, ordinal), "read the device's UUID");
  const std::string digits(uuid.bytes, strnlen(uuid.bytes, sizeof uuid.bytes));
  if (digits.size() == sizeof uuid.bytes) return "GPU-" + digits;
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return std::string("GPU-") + host.data() + "-" + pci_address;
}

uint64_t CacheOf(const cudaDeviceProp& properties) {
  // The runtime reports the L2 at best, and CDNA3 and RDNA have a larger cache behind it.
  const std::string name = ArchitectureName(properties);
  const uint64_t least_mib = name.starts_with("gfx90") ? 8 : 256;
  return std::max<uint64_t>(properties.l2CacheSize, least_mib << 20);
}

#else

std::string ArchitectureName(const cudaDeviceProp& properties) {
  return "sm_" + std::to_string(10 * properties.major + properties.minor);
}

std::string IdOf(int, const cudaDeviceProp& properties, const std::string&) {
  std::string id = std::strstr(properties.name, " MIG ") != nullptr ? "MIG" : "GPU";
  for (int i = 0; i < 16; ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) id += '-';
    const auto byte = static_cast<unsigned char>(properties.uuid.bytes[i]);
    id += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
  }
  return id;
}

uint64_t CacheOf(const cudaDeviceProp& properties) { return properties.l2CacheSize; }

#endif

int FlopsPerClock(const Architecture& architecture, Limit limit, Precision precision) {
  const bool matrix = limit == Limit::kMatrix;
  switch (precision) {
    case Precision::kF64:
      return matrix ? architecture.matrix_f64 : architecture.f64;
    case Precision::kF32:
      return matrix ? architecture.matrix_f32 : architecture.f32;
    case Precision::kTf32:
      return matrix ? architecture.matrix_tf32 : 0;
    case Precision::kBf16:
      return matrix ? architecture.matrix_bf16 : 0;
    case Precision::kF16:
      return matrix ? architecture.matrix_f16 : 0;
    default:
      return 0;
  }
}

}  // namespace

DeviceInfo Describe(int ordinal) {
  const cudaDeviceProp properties = PropertiesOf(ordinal);
  std::array<char, 32> address{};
  std::snprintf(address.data(), address.size(), "%04x:%02x:%02x.0", properties.pciDomainID,
                properties.pciBusID, properties.pciDeviceID);
  DeviceInfo info;
  info.pci_address = address.data();
  info.id = IdOf(ordinal, properties, info.pci_address);
  // An instance is named "NVIDIA A100-SXM4-40GB MIG 3g.20gb".
  const std::string name = properties.name;
  const size_t instance = name.find(" MIG ");
  info.model = name.empty() ? ArchitectureName(properties) : name.substr(0, instance);
  if (instance != std::string::npos) info.partition = name.substr(instance + 5);
  info.memory_bytes = properties.totalGlobalMem;
  info.cache_bytes = CacheOf(properties);
  info.lanes = static_cast<uint64_t>(properties.multiProcessorCount) *
               properties.maxThreadsPerMultiProcessor;
  return info;
}

std::optional<double> PeakOf(int ordinal, Limit limit, Precision precision) {
  const cudaDeviceProp properties = PropertiesOf(ordinal);
  const std::string name = ArchitectureName(properties);
  const auto known = std::find_if(kArchitectures.begin(), kArchitectures.end(),
                                  [&](const Architecture& it) { return it.name == name; });
  if (known == kArchitectures.end()) return std::nullopt;
  double peak = 0;
  if (limit == Limit::kMemory) {
    peak = 1e3 * Attribute(cudaDevAttrMemoryClockRate, ordinal) * known->memory_transfers *
           Attribute(cudaDevAttrGlobalMemoryBusWidth, ordinal) / 8;
  } else {
    peak = 1e3 * Attribute(cudaDevAttrClockRate, ordinal) * properties.multiProcessorCount *
           FlopsPerClock(*known, limit, precision);
  }
  if (peak <= 0) return std::nullopt;
  return peak;
}

}  // namespace fleetmark::kernels::gpu
