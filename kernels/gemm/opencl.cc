#include "kernels/backends/opencl/clblast.h"
#include "kernels/backends/opencl/variants.h"
#include "kernels/gemm/gemm.h"

namespace fleetmark::kernels::gemm {
namespace {

opencl::Launch PrepareOpenCl(opencl::OpenClDevice& device, const Problem& problem) {
  static_assert(kBeta == 0, "the kernel does not read C");
  const Size size = problem.size;
  // Large tiles are faster only once they keep most of the device busy.
  const bool large = 3 * CeilDiv(size.m, 128) * CeilDiv(size.n, 128) >= 2 * device.ComputeUnits();
  const uint64_t tile = large ? 128 : 64;
  // 128 sums in f32, or 64 in f64, are what a work-item's registers hold beside the operands.
  const int items = large && problem.precision == Precision::kF64 ? 256 : 128;
  const opencl::Entry run = device.Build("gemm/opencl.cl", "gemm", problem.precision,
                                         {{"ALPHA", kAlpha},
                                          {"TILE", tile},
                                          {"ITEMS", items},
                                          {"ALIGNED", size.n % 4 == 0 && size.k % 4 == 0}});
  const auto across = static_cast<uint32_t>(CeilDiv(size.n, tile));
  return [=](const Buffers& buffers) {
    run(CeilDiv(size.m, tile) * across, buffers[kC], buffers[kA], buffers[kB], size.m, size.n,
        size.k, across);
  };
}

void RegisterOpenCl(Registry& registry) {
  registry.Add(opencl::MakeVariant("gemm", "tuned", opencl::Floats(), PrepareOpenCl));
  registry.Add(opencl::ClblastGemm(kAlpha, kBeta));
}

const Registrar kOpenCl(RegisterOpenCl);

}  // namespace
}  // namespace fleetmark::kernels::gemm
