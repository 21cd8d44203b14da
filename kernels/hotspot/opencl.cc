#include "kernels/backends/opencl/variants.h"
#include "kernels/hotspot/hotspot.h"

namespace fleetmark::kernels::hotspot {
namespace {

opencl::Launch PrepareOpenCl(opencl::OpenClDevice& device, const Problem& problem) {
  constexpr uint64_t kRows = 4;
  const uint64_t n = problem.size.n;
  const opencl::Entry run = device.Build("hotspot/opencl.cl", "step_grid", problem.precision,
                                         {{"ROWS", kRows},
                                          {"STEP", kStep},
                                          {"ACROSS", kAcross},
                                          {"ALONG", kAlong},
                                          {"OUTWARD", kOutward},
                                          {"AMBIENT", kAmbient}});
  const auto across = static_cast<uint32_t>(CeilDiv(n, opencl::kGroupSize));
  return [=](const Buffers& buffers) {
    run(CeilDiv(n, kRows) * across, buffers[kNext], buffers[kTemperature], buffers[kPower], n,
        across);
  };
}

void RegisterOpenCl(Registry& registry) {
  registry.Add(opencl::MakeVariant("hotspot", "tuned", opencl::Floats(), PrepareOpenCl));
}

const Registrar kOpenCl(RegisterOpenCl);

}  // namespace
}  // namespace fleetmark::kernels::hotspot
