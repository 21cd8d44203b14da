#include "kernels/backends/gpu/primitives.cuh"
#include "kernels/scan/gpu_tuned.cuh"
#include "kernels/scan/scan.h"

namespace fleetmark::kernels::scan {
namespace {

using gpu::Gpu;

constexpr int kNaiveThreads = 256;

// Scans each block's elements by doubling distances, and leaves the block's total.
__global__ void ScanBlocks(uint64_t n, uint32_t* out, const uint32_t* in, uint32_t* totals) {
  __shared__ uint32_t sums[kNaiveThreads];
  const unsigned thread = threadIdx.x;
  for (const uint64_t block : gpu::Blocks(CeilDiv(n, kNaiveThreads))) {
    const uint64_t i = block * kNaiveThreads + thread;
    const uint32_t own = i < n ? in[i] : 0;
    uint32_t sum = own;
    for (unsigned distance = 1; distance < kNaiveThreads; distance *= 2) {
      sums[thread] = sum;
      __syncthreads();
      if (thread >= distance) sum += sums[thread - distance];
      __syncthreads();
    }
    if (i < n) out[i] = sum - own;
    if (thread == kNaiveThreads - 1) totals[block] = sum;
  }
}

__global__ void AddBlockStarts(uint64_t n, uint32_t* out, const uint32_t* starts) {
  for (const uint64_t i : gpu::Threads(n)) out[i] += starts[i / kNaiveThreads];
}

// `totals` has room for every level's.
void NaiveScan(const Gpu& gpu, uint64_t n, uint32_t* out, const uint32_t* in, uint32_t* totals) {
  const uint64_t blocks = CeilDiv(n, kNaiveThreads);
  gpu.Launch(ScanBlocks, blocks, kNaiveThreads, n, out, in, totals);
  if (blocks == 1) return;
  NaiveScan(gpu, blocks, totals, totals, totals + blocks);
  gpu.LaunchOver(AddBlockStarts, n, n, out, totals);
}

Variant Vendor() {
#ifdef FLEETMARK_HAVE_PRIMITIVES
  return gpu::TypedVariant<int32_t>("scan", "vendor", [](auto, Gpu gpu, const Problem& problem) {
    return gpu::PrimitiveLauncher(
        gpu, [=, n = problem.size.n](void* memory, size_t& bytes, const Buffers& set) {
          const auto* in = set[kIn].as<uint32_t>();
          auto* out = set[kOut].as<uint32_t>();
#ifdef __HIPCC__
          return rocprim::exclusive_scan(memory, bytes, in, out, 0U, n, rocprim::plus<uint32_t>(),
                                         gpu.stream);
#else
          // CUB is faster with a 32-bit count.
          if (n > INT32_MAX) return cub::DeviceScan::ExclusiveSum(memory, bytes, in, out, n, gpu.stream);
          return cub::DeviceScan::ExclusiveSum(memory, bytes, in, out, static_cast<int>(n), gpu.stream);
#endif
        });
  });
#else
  return gpu::AbsentVariant<int32_t>("scan", "rocPRIM");
#endif
}

void RegisterGpu(Registry& registry) {
  registry.Add(
      gpu::TypedVariant<int32_t>("scan", "tuned", [](auto, Gpu gpu, const Problem& problem) {
        // Lines fetched much earlier than this are evicted by the output before their turn.
        const uint64_t ahead =
            gpu::Attribute(cudaDevAttrL2CacheSize, gpu.ordinal) / 25 / 4096 * 1024;
        return TunedScan<256, 24, 2>(gpu, problem.size.n, ahead);
      }));
  registry.Add(Vendor());
  registry.Add(
      gpu::TypedVariant<int32_t>("scan", "naive", [](auto, Gpu gpu, const Problem& problem) {
        const uint64_t n = problem.size.n;
        return
            [=, totals = gpu.Scratch<uint32_t>(n / (kNaiveThreads - 1) + 8)](const Buffers& set) {
              NaiveScan(gpu, n, set[kOut].as<uint32_t>(), set[kIn].as<uint32_t>(), totals.get());
            };
      }));
}

const Registrar kGpu(RegisterGpu);

}  // namespace
}  // namespace fleetmark::kernels::scan
