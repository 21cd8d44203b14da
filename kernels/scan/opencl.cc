#include "kernels/backends/opencl/variants.h"
#include "kernels/scan/scan.h"

namespace fleetmark::kernels::scan {
namespace {

opencl::Launch PrepareOpenCl(opencl::OpenClDevice& device, const Problem& problem) {
  const uint64_t n = problem.size.n;
  const uint64_t all_tiles = CeilDiv(n, 16 * opencl::kGroupSize);
  const uint64_t tiles = CeilDiv(all_tiles, device.GroupsToFill(8));
  const uint64_t groups = CeilDiv(all_tiles, tiles);
  const opencl::Entry sum_tiles = device.Build("scan/opencl.cl", "sum_tiles");
  const opencl::Entry scan_tiles = device.Build("scan/opencl.cl", "scan_tiles");
  const opencl::Allocation totals = device.Allocate(groups * sizeof(uint32_t));
  return [=](const Buffers& buffers) {
    // The last group's total is before nothing.
    if (groups > 1) sum_tiles(groups - 1, totals.buffer, buffers[kIn], n, tiles);
    scan_tiles(groups, buffers[kOut], totals.buffer, buffers[kIn], n, tiles);
  };
}

void RegisterOpenCl(Registry& registry) {
  registry.Add(opencl::MakeVariant("scan", "tuned", {Precision::kI32}, PrepareOpenCl));
}

const Registrar kOpenCl(RegisterOpenCl);

}  // namespace
}  // namespace fleetmark::kernels::scan
