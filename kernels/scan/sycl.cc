#include "kernels/backends/sycl/fold.h"
#include "kernels/backends/sycl/launch.h"
#include "kernels/scan/scan.h"

namespace fleetmark::kernels::scan {
namespace {

constexpr uint64_t kRun = 8;
constexpr uint64_t kTile = kRun * sycl_api::kGroupSize;

// Sums the tiles, scans those sums, and scans each tile from its sum. That reads the input twice,
// but a single pass needs groups to wait for one another, which SYCL does not promise to allow.
void Scan(sycl_api::Queue& queue, uint64_t n, const uint32_t* in, uint32_t* out, uint32_t* totals) {
  using Plus = sycl::plus<uint32_t>;
  const uint64_t tiles = CeilDiv(n, kTile);
  if (tiles > 1) {
    sycl_api::FoldTiles<kTile, Plus>(queue, n, sycl_api::ElementAt<uint32_t>{in}, totals);
    Scan(queue, tiles, totals, totals, totals + tiles);
  }
  if (queue.on_cpu()) {
    return sycl_api::ForEachAlone(queue, tiles, [=](uint64_t tile) {
      uint32_t sum = tiles > 1 ? totals[tile] : 0;
      for (uint64_t i = tile * kTile, end = sycl::min(n, i + kTile); i < end; ++i) {
        const uint32_t value = in[i];
        out[i] = sum;
        sum += value;
      }
    });
  }
  queue.parallel_for(sycl_api::Groups(tiles), [=](sycl::nd_item<1> item) {
    const uint64_t first = item.get_global_id(0) * kRun;
    uint32_t before[kRun];
    uint32_t sum = 0;
#pragma unroll
    for (uint64_t i = 0; i < kRun; ++i) {
      before[i] = sum;
      if (first + i < n) sum += in[first + i];
    }
    const uint32_t start = (tiles > 1 ? totals[item.get_group(0)] : 0) +
                           sycl::exclusive_scan_over_group(item.get_group(), sum, Plus());
#pragma unroll
    for (uint64_t i = 0; i < kRun; ++i) {
      if (first + i < n) out[first + i] = start + before[i];
    }
  });
}

Launcher PrepareScan(uint32_t /*zero*/, sycl_api::Queue& queue, const Problem& problem) {
  const uint64_t n = problem.size.n;
  const auto totals = sycl_api::AllocateTotals<kTile, uint32_t>(queue, n);
  return {[=, &queue](const Buffers& buffers) {
    Scan(queue, n, buffers[kIn].as<uint32_t>(), buffers[kOut].as<uint32_t>(), totals.get());
  }};
}

void RegisterSycl(Registry& registry) {
  sycl_api::AddVariant<uint32_t>(registry, "scan", PrepareScan);
}

const Registrar kSycl(RegisterSycl);

}  // namespace
}  // namespace fleetmark::kernels::scan
