#include "kernels/backends/opencl/fold.h"

#include <algorithm>

namespace fleetmark::kernels::opencl {

Folding SumIn(Precision precision) {
  return {precision == Precision::kI32 ? "(int)((uint)a + (uint)b)" : "a + b", "0"};
}

Launch PrepareFold(OpenClDevice& device, const Problem& problem, const Folding& folding) {
  // The 16-byte loads that a work-item has in flight.
  constexpr uint64_t kLoads = 4;
  const std::vector<Macro> macros = {
      {"COMBINED", folding.combine}, {"IDENTITY", folding.identity}, {"LOADS", kLoads}};
  const std::string file = "backends/opencl/fold.cl";
  const Entry fold_array = device.Build(file, "fold_array", problem.precision, macros);
  const Entry fold_products = device.Build(file, "fold_products", problem.precision, macros);
  // Several waves even out the units' speeds, and many groups keep each float sum short.
  const uint64_t most_groups = std::max<uint64_t>(device.GroupsToFill(4), 1024);
  const Allocation totals = device.Allocate(most_groups * sizeof(double));
  return [=, n = problem.size.n](const Buffers& buffers) {
    const uint64_t groups = std::min(CeilDiv(GroupsOver(buffers[1]), kLoads), most_groups);
    const Buffer& first_result = groups == 1 ? buffers[0] : totals.buffer;
    if (buffers.size() == 2) {
      fold_array(groups, first_result, buffers[1], n);
    } else {
      fold_products(groups, first_result, buffers[1], buffers[2], n);
    }
    if (groups > 1) fold_array(1, buffers[0], totals.buffer, groups);
  };
}

}  // namespace fleetmark::kernels::opencl
