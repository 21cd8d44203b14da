#include "kernels/backends/cpu/variants.h"
#include "kernels/launch/launch.h"

namespace fleetmark::kernels::launch {
namespace {

// A launch on the CPU is handing a job to every thread and hearing back from all.
void RegisterCpu(Registry& registry) {
  registry.Add(cpu::TypedVariant<uint8_t>(
      "launch", "stream", [](uint8_t, cpu::CpuDevice& device, const Problem& problem) {
        return Launcher{
            [threads = device.AllThreads(), n = problem.size.n](const Buffers& buffers) {
              for (uint64_t i = 0; i < n; ++i) {
                threads.Run(threads.size(), [&](auto, int member) {
                  if (member == 0) ++*buffers[kCounter].as<uint32_t>();
                });
              }
            }};
      }));
}

const Registrar kCpu(RegisterCpu);

}  // namespace
}  // namespace fleetmark::kernels::launch
