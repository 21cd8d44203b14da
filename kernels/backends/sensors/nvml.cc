// NVIDIA's sensors, through the driver's management library.
#include <dlfcn.h>

#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "kernels/backends/sensors/monitors.h"
#include "kernels/backends/sensors/nvml_api.h"

namespace fleetmark::kernels {
namespace {

// Stays loaded and initialised for the life of the process. A function that an old driver lacks
// fails like one that the card does not support.
class NvmlLibrary {
 public:
  explicit NvmlLibrary(const std::string& name) : handle_(dlopen(name.c_str(), RTLD_LAZY)) {}

  template <typename... Parameters>
  nvml::Code Call(nvml::Function<Parameters...> function,
                  std::type_identity_t<Parameters>... arguments) const {
    void* symbol = handle_ != nullptr ? dlsym(handle_, function.name) : nullptr;
    if (symbol == nullptr) return ~nvml::kSuccess;
    return reinterpret_cast<nvml::Code (*)(Parameters...)>(symbol)(arguments...);
  }

  // What the function writes through its last parameter.
  template <typename T = unsigned, typename Function, typename... Arguments>
  std::optional<T> Get(Function function, Arguments... arguments) const {
    T value{};
    if (Call(function, arguments..., &value) != nvml::kSuccess) return {};
    return value;
  }

  template <typename Function, typename... Arguments>
  std::optional<std::string> GetText(Function function, Arguments... arguments) const {
    char text[nvml::kTextBytes + 1] = {};
    if (Call(function, arguments..., text, nvml::kTextBytes) != nvml::kSuccess) return {};
    return text;
  }

 private:
  void* handle_;
};

class NvmlMonitor : public Monitor {
 public:
  NvmlMonitor(NvmlLibrary library, nvml::Handle device)
      : library_(library),
        device_(device),
        card_(library.Get<nvml::Handle>(nvml::kCardOf, device).value_or(device)) {}

  Sensors ReadLoad() override {
    Sensors sensors;
    sensors.core_clock_mhz = library_.Get(nvml::kClock, card_, nvml::kCoreClock);
    sensors.throttle_reasons = ThrottleReasons();
    sensors.memory_clock_mhz = library_.Get(nvml::kClock, card_, nvml::kMemoryClock);
    sensors.power_w = Watts(nvml::kMilliwatts);
    sensors.temperature_c = library_.Get(nvml::kTemperature, card_, nvml::kDieTemperature);
    sensors.link_width = library_.Get(nvml::kLinkWidth, card_);
    sensors.link_generation = library_.Get(nvml::kLinkGeneration, card_);
    DropImpossibleReadings(sensors);
    return sensors;
  }

  void AddStatus(Sensors& sensors) override {
    sensors.max_core_clock_mhz = library_.Get(nvml::kMaxClock, card_, nvml::kCoreClock);
    sensors.power_limit_w = Watts(nvml::kMilliwattLimit);
    sensors.ecc_corrected = EccErrors(nvml::kCorrected);
    sensors.ecc_uncorrected = EccErrors(nvml::kUncorrected);
    sensors.max_link_width = library_.Get(nvml::kMaxLinkWidth, card_);
    sensors.max_link_generation = library_.Get(nvml::kMaxLinkGeneration, card_);
    DropImpossibleReadings(sensors);
  }

  int CountProcesses() override {
    // Only the count is read: the records' layout varies, and their ids are not a container's.
    unsigned count = 64;
    std::vector<char> records(size_t{count} * nvml::kProcessBytes);
    const nvml::Code code = library_.Call(nvml::kProcesses, device_, &count, records.data());
    return code == nvml::kSuccess || code == nvml::kInsufficientSize ? static_cast<int>(count) : 0;
  }

  void Describe(DeviceInfo& info) override {
    info.driver = library_.GetText(nvml::kDriverVersion).value_or(info.driver);
    info.vbios = library_.GetText(nvml::kVbios, card_).value_or(info.vbios);
    // An instance is named like "NVIDIA A100-SXM4-40GB MIG 1g.5gb".
    const std::string name = library_.GetText(nvml::kName, device_).value_or("");
    const std::string marker = " MIG ";
    if (const size_t at = name.rfind(marker); at != std::string::npos) {
      info.partition = name.substr(at + marker.size());
    }
  }

 private:
  std::optional<double> Watts(nvml::Count function) const {
    const auto milliwatts = library_.Get(function, card_);
    return milliwatts ? std::optional(*milliwatts / 1e3) : std::nullopt;
  }

  std::optional<uint64_t> EccErrors(nvml::Code kind) const {
    return library_.Get<nvml::Wide>(nvml::kEccErrors, card_, kind, nvml::kSinceDriverLoad);
  }

  std::vector<std::string> ThrottleReasons() const {
    auto read = library_.Get<nvml::Wide>(nvml::kClockReasons, card_);
    if (!read) read = library_.Get<nvml::Wide>(nvml::kOldClockReasons, card_);
    const nvml::Wide bits = read.value_or(0);
    std::vector<std::string> reasons;
    if (bits & nvml::kPowerCap) reasons.emplace_back("power_cap");
    if (bits & nvml::kThermal) reasons.emplace_back("thermal");
    if (bits & nvml::kHardwareSlowdown) reasons.emplace_back("hardware_slowdown");
    if (bits & nvml::kPowerBrake) reasons.emplace_back("power_brake");
    return reasons;
  }

  NvmlLibrary library_;
  // A MIG instance has its own processes, and its card's sensors.
  nvml::Handle device_;
  nvml::Handle card_;
};

std::optional<nvml::Handle> FindNvmlDevice(const NvmlLibrary& library, const DeviceInfo& info) {
  // The address comes first, because a search by UUID wakes every card that it passes.
  const auto card = library.Get<nvml::Handle>(nvml::kByAddress, info.pci_address.c_str());
  const bool has_uuid = info.id.starts_with("GPU-") || info.id.starts_with("MIG-");
  if (!has_uuid || (card && library.GetText(nvml::kUuid, *card) == info.id)) return card;
  // An API that gives only the 16 bytes cannot tell an instance from a card.
  for (const std::string prefix : {"MIG", "GPU"}) {
    const std::string uuid = prefix + info.id.substr(prefix.size());
    if (auto device = library.Get<nvml::Handle>(nvml::kByUuid, uuid.c_str())) return device;
  }
  return {};
}

}  // namespace

std::unique_ptr<Monitor> OpenNvmlMonitor(const DeviceInfo& info, const std::string& library) {
  const NvmlLibrary loaded(library);
  if (loaded.Call(nvml::kInit) != nvml::kSuccess) return nullptr;
  const std::optional<nvml::Handle> device = FindNvmlDevice(loaded, info);
  return device ? std::make_unique<NvmlMonitor>(loaded, *device) : nullptr;
}

}  // namespace fleetmark::kernels
