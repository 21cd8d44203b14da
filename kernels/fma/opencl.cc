#include "kernels/backends/opencl/variants.h"
#include "kernels/fma/fma.h"

namespace fleetmark::kernels::fma {
namespace {

opencl::Launch PrepareOpenCl(opencl::OpenClDevice& device, const Problem& problem) {
  const opencl::Entry run = device.Build(
      "fma/opencl.cl", "run_chains", problem.precision,
      {{"CHAINS", kChains}, {"PERIOD", kPeriod}, {"FACTOR", kFactor}, {"ADDEND", kAddend}});
  return [run, problem](const Buffers& buffers) {
    run(problem.device_lanes / opencl::kGroupSize, buffers[kOut], buffers[kStart], problem.size.n);
  };
}

void RegisterOpenCl(Registry& registry) {
  registry.Add(opencl::MakeVariant("fma", "tuned", opencl::Floats(), PrepareOpenCl));
}

const Registrar kOpenCl(RegisterOpenCl);

}  // namespace
}  // namespace fleetmark::kernels::fma
