#include "kernels/backends/opencl/variants.h"
#include "kernels/jacobi/jacobi.h"

namespace fleetmark::kernels::jacobi {
namespace {

opencl::Launch PrepareOpenCl(opencl::OpenClDevice& device, const Problem& problem) {
  const opencl::Entry run =
      device.Build("jacobi/opencl.cl", "sweep", problem.precision, {{"SLOTS", kSlots}});
  return [run, n = problem.size.n](const Buffers& buffers) {
    run(CeilDiv(n, opencl::kGroupSize), buffers[kNext], buffers[kValues], buffers[kColumns],
        buffers[kB], buffers[kX], n, Pitch(n));
  };
}

void RegisterOpenCl(Registry& registry) {
  registry.Add(opencl::MakeVariant("jacobi", "tuned", opencl::Floats(), PrepareOpenCl));
}

const Registrar kOpenCl(RegisterOpenCl);

}  // namespace
}  // namespace fleetmark::kernels::jacobi
