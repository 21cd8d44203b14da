#include "kernels/backends/opencl/variants.h"
#include "kernels/launch/launch.h"

namespace fleetmark::kernels::launch {
namespace {

opencl::Launch PrepareOpenCl(opencl::OpenClDevice& device, const Problem& problem) {
  return [run = device.Build("launch/opencl.cl", "count_launch"),
          n = problem.size.n](const Buffers& buffers) {
    for (uint64_t i = 0; i < n; ++i) run(1, buffers[kCounter]);
  };
}

void RegisterOpenCl(Registry& registry) {
  registry.Add(opencl::MakeVariant("launch", "stream", {Precision::kNone}, PrepareOpenCl,
                                   /*waits_on_host=*/true));
}

const Registrar kOpenCl(RegisterOpenCl);

}  // namespace
}  // namespace fleetmark::kernels::launch
