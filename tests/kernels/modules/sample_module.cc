// One module that plays many parts. Tests copy it under the name of the part that they want.
#include <dlfcn.h>

#include <filesystem>
#include <stdexcept>
#include <string>

#include "kernels/core/module.h"

namespace fleetmark::kernels {
namespace {

// "fake12" or "fake12-mine".
std::string OwnName() {
  Dl_info info;
  dladdr(reinterpret_cast<void*>(&OwnName), &info);
  return std::filesystem::path(info.dli_fname).stem().string().substr(sizeof "fleetmark");
}

// Version 13 is too new for the driver.
class SampleBackend : public Backend {
 public:
  std::string Toolkit() override { return OwnName(); }
  std::vector<DeviceInfo> List() override {
    if (OwnName().ends_with("13")) throw std::runtime_error("the driver is too old");
    return {{.id = "GPU-1"}};
  }
  std::unique_ptr<Device> Open(const std::string& /*id*/) override { return nullptr; }
};

Variant SampleVariant(const std::string& kernel, const std::string& name, Precision precision) {
  return {kernel, name, {precision}, [](Device&, const Problem&, const Buffers&) {
            return Launcher{};
          }};
}

void RegisterSample(Registry& registry) {
  const std::string name = OwnName();
  if (name.find('-') == std::string::npos) {
    registry.backend = std::make_unique<SampleBackend>();
    registry.Add(Variant{"gemm", "vendor", {Precision::kF32, Precision::kF16}, {}, "no library"});
    registry.Add(SampleVariant("gemm", "tuned", Precision::kF32));
    registry.Add(SampleVariant("gemm", "naive", Precision::kF32));
    return;
  }
  const std::string part = name.substr(name.find('-') + 1);
  Kernel kernel{.name = "mine",
                .precisions = {Precision::kF32},
                .default_sizes = Geometric(1, 4, 2),
                .make = [](const Problem&) { return Workload{}; }};
  Variant variant = SampleVariant("mine", "plain", Precision::kF32);
  if (part.starts_with("named-")) kernel.name = variant.kernel = part.substr(sizeof "named");
  if (part == "sizeless") kernel.default_sizes.clear();
  if (part == "orphan") variant.kernel = "absent";
  if (part == "double") variant.precisions = {Precision::kF64};
  if (part == "extra") variant = SampleVariant("gemm", "extra", Precision::kF32);
  if (part == "replace") variant = SampleVariant("gemm", "tuned", Precision::kF32);
  if (part == "throws") throw 7;
  if (name.starts_with("revised")) kernel.method = 2;
  registry.Add(kernel);
  if (part != "idle") registry.Add(variant);
}

const Registrar kSample(RegisterSample);

}  // namespace
}  // namespace fleetmark::kernels
