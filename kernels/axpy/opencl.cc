#include "kernels/axpy/axpy.h"
#include "kernels/backends/opencl/clblast.h"
#include "kernels/backends/opencl/variants.h"

namespace fleetmark::kernels::axpy {
namespace {

opencl::Launch PrepareOpenCl(opencl::OpenClDevice& device, const Problem& problem) {
  const opencl::Entry run =
      device.Build("axpy/opencl.cl", "axpy", problem.precision, {{"ALPHA", kAlpha}});
  return [run, n = problem.size.n](const Buffers& buffers) {
    run(opencl::GroupsOver(buffers[kY]), buffers[kY], buffers[kX], n);
  };
}

void RegisterOpenCl(Registry& registry) {
  registry.Add(opencl::MakeVariant("axpy", "tuned", opencl::Floats(), PrepareOpenCl));
  registry.Add(opencl::ClblastAxpy(kAlpha));
}

const Registrar kOpenCl(RegisterOpenCl);

}  // namespace
}  // namespace fleetmark::kernels::axpy
