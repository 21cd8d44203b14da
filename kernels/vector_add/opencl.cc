#include "kernels/backends/opencl/variants.h"
#include "kernels/vector_add/vector_add.h"

namespace fleetmark::kernels::vector_add {
namespace {

opencl::Launch PrepareOpenCl(opencl::OpenClDevice& device, const Problem& problem) {
  const opencl::Entry add = device.Build("vector_add/opencl.cl", "vector_add", problem.precision);
  return [add, &device, n = problem.size.n](const Buffers& buffers) {
    device.Copy(buffers[kDeviceA], buffers[kA]);
    device.Copy(buffers[kDeviceB], buffers[kB]);
    add(opencl::GroupsOver(buffers[kC]), buffers[kDeviceC], buffers[kDeviceA], buffers[kDeviceB],
        n);
    device.Copy(buffers[kC], buffers[kDeviceC]);
  };
}

void RegisterOpenCl(Registry& registry) {
  registry.Add(opencl::MakeVariant("vector_add", "explicit", {Precision::kF32}, PrepareOpenCl,
                                   /*waits_on_host=*/true));
}

const Registrar kOpenCl(RegisterOpenCl);

}  // namespace
}  // namespace fleetmark::kernels::vector_add
