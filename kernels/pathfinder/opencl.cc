#include "kernels/backends/opencl/variants.h"
#include "kernels/pathfinder/pathfinder.h"

namespace fleetmark::kernels::pathfinder {
namespace {

opencl::Launch PrepareOpenCl(opencl::OpenClDevice& device, const Problem& problem) {
  constexpr uint64_t kPerItem = 8;
  // Rounded up so that strips start on whole 32-byte sectors.
  constexpr uint64_t kMargin = CeilDiv(kRows, 8) * 8;
  constexpr uint64_t kUseful = kPerItem * opencl::kGroupSize - 2 * kMargin;
  const opencl::Entry run =
      device.Build("pathfinder/opencl.cl", "descend", Precision::kI32,
                   {{"ROWS", kRows}, {"PER_ITEM", kPerItem}, {"USEFUL", kUseful}});
  return [run, n = problem.size.n](const Buffers& buffers) {
    run(CeilDiv(n, kUseful), buffers[kCosts], buffers[kWall], n);
  };
}

void RegisterOpenCl(Registry& registry) {
  registry.Add(opencl::MakeVariant("pathfinder", "tuned", {Precision::kI32}, PrepareOpenCl));
}

const Registrar kOpenCl(RegisterOpenCl);

}  // namespace
}  // namespace fleetmark::kernels::pathfinder
