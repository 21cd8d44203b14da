#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <string>

#include "kernels/backends/architectures.h"
#include "kernels/backends/gpu/properties.cuh"
#include "kernels/backends/gpu/runtime.cuh"

#ifdef __HIPCC__
#include <unistd.h>
#endif

namespace fleetmark::kernels::gpu {
namespace {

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
  const Architecture* known = FindArchitecture(ArchitectureName(properties));
  if (known == nullptr) return std::nullopt;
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
