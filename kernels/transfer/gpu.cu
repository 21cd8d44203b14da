#include "kernels/backends/gpu/launch.cuh"
#include "kernels/transfer/transfer.h"

namespace fleetmark::kernels::transfer {
namespace {

Launcher Prepare(gpu::Type<void>, gpu::Gpu gpu, const Problem& problem) {
  const auto launch = [gpu](const Buffers& set) {
    gpu.Copy(set[kTo].as<char>(), set[kFrom].as<char>(), set[kFrom].bytes);
  };
  // The host moves pageable memory through the driver's own pinned buffers.
  return {.launch = launch, .waits_on_host = problem.variant == "pageable"};
}

void RegisterGpu(Registry& registry) {
  for (const char* kernel : {"h2d", "d2h"}) {
    registry.Add(gpu::TypedVariant<void>(kernel, "pinned", Prepare));
    registry.Add(gpu::TypedVariant<void>(kernel, "pageable", Prepare));
  }
  registry.Add(gpu::TypedVariant<void>("p2p", "vendor", Prepare));
}

const Registrar kGpu(RegisterGpu);

}  // namespace
}  // namespace fleetmark::kernels::transfer
