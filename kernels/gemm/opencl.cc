#include "kernels/backends/opencl/clblast.h"
#include "kernels/backends/opencl/variants.h"
#include "kernels/gemm/gemm.h"

namespace fleetmark::kernels::gemm {
namespace {

opencl::Launch PrepareOpenCl(opencl::OpenClDevice& device, const Problem& problem) {
  static_assert(kBeta == 0, "the kernel does not read C");
  constexpr uint64_t kTile = 128;
  const Size size = problem.size;
  const opencl::Entry run = device.Build(
      "gemm/opencl.cl", "gemm", problem.precision,
      {{"ALPHA", kAlpha}, {"TILE", kTile}, {"ALIGNED", size.n % 4 == 0 && size.k % 4 == 0}});
  const auto across = static_cast<uint32_t>(CeilDiv(size.n, kTile));
  return [=](const Buffers& buffers) {
    run(CeilDiv(size.m, kTile) * across, buffers[kC], buffers[kA], buffers[kB], size.m, size.n,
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
