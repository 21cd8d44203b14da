// A backend that stands in for hip. It lists the GPUs in the file $MOCK_GPUS, a line of "UUID
// ADDRESS DRIVER" each, and fails to open them. A file that says "crash" or "hang" is a driver that
// does so.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <stdexcept>

#include "kernels/core/module.h"

namespace fleetmark::kernels {
namespace {

class MockGpus : public Backend {
 public:
  std::string Toolkit() override { return "999.0"; }

  std::vector<DeviceInfo> List() override {
    std::vector<DeviceInfo> devices;
    std::ifstream file(std::getenv("MOCK_GPUS"));
    for (DeviceInfo gpu{.model = "Mock GPU \xff"}; file >> gpu.id;) {
      if (gpu.id == "crash") {
        std::fputs("the driver gave up\n", stderr);
        std::abort();
      }
      while (gpu.id == "hang") pause();
      file >> gpu.pci_address >> gpu.driver;
      devices.push_back(gpu);
    }
    return devices;
  }

  std::unique_ptr<Device> Open(const std::string& /*id*/) override {
    throw std::runtime_error("the device has fallen over");
  }
};

void RegisterMockGpus(Registry& registry) {
  registry.backend = std::make_unique<MockGpus>();
  registry.Add(
      Variant{"axpy", "tuned", {Precision::kF32}, [](Device&, const Problem&, const Buffers&) {
                return Launcher{};
              }});
}

const Registrar kMockGpus(RegisterMockGpus);

}  // namespace
}  // namespace fleetmark::kernels
