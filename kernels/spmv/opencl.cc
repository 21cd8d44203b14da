#include "kernels/backends/opencl/variants.h"
#include "kernels/spmv/spmv.h"

namespace fleetmark::kernels::spmv {
namespace {

opencl::Launch PrepareOpenCl(opencl::OpenClDevice& device, const Problem& problem) {
  constexpr uint64_t kTeam = kMeanRowLength / 4;
  const opencl::Entry run =
      device.Build("spmv/opencl.cl", "multiply_rows", problem.precision, {{"TEAM", kTeam}});
  return [run, n = problem.size.n](const Buffers& buffers) {
    run(CeilDiv(n, opencl::kGroupSize / kTeam), buffers[kY], buffers[kOffsets], buffers[kColumns],
        buffers[kValues], buffers[kX], n);
  };
}

void RegisterOpenCl(Registry& registry) {
  registry.Add(opencl::MakeVariant("spmv", "tuned", opencl::Floats(), PrepareOpenCl));
}

const Registrar kOpenCl(RegisterOpenCl);

}  // namespace
}  // namespace fleetmark::kernels::spmv
