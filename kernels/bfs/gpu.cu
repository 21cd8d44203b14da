#include "kernels/backends/gpu/launch.cuh"
#include "kernels/bfs/bfs.h"

namespace fleetmark::kernels::bfs {
namespace {

// Every vertex enters the queue once, so each level is a stretch of it.
struct Search {
  int32_t* hops;
  const uint64_t* offsets;
  const int32_t* targets;
  int32_t* queue;
  unsigned* queued;
};

__global__ void StartKernel(Search search, uint64_t n) {
  for (const uint64_t vertex : gpu::Threads(n)) {
    search.hops[vertex] = vertex == 0 ? 0 : kUnreached;
    if (vertex != 0) continue;
    search.queue[0] = 0;
    *search.queued = 1;
  }
}

__global__ void LevelKernel(Search search, unsigned begin, unsigned end, int32_t level) {
  for (const uint64_t i : gpu::Threads(end - begin)) {
    const uint64_t vertex = search.queue[begin + i];
    const uint64_t last = search.offsets[vertex + 1];
    for (uint64_t edge = search.offsets[vertex]; edge < last; ++edge) {
      const int32_t target = search.targets[edge];
      // The plain read spares most of the atomics. A stale one only costs an atomic.
      if (search.hops[target] == kUnreached &&
          atomicCAS(&search.hops[target], kUnreached, level) == kUnreached) {
        search.queue[atomicAdd(search.queued, 1U)] = target;
      }
    }
  }
}

Launcher Prepare(gpu::Type<int32_t>, gpu::Gpu gpu, const Problem& problem) {
  const auto launch = [=, n = problem.size.n, queued = gpu.Scratch<unsigned>(1),
                       seen = gpu::AllocatePinned<unsigned>(1)](const Buffers& set) {
    const Search search{set[kHops].as<int32_t>(), set[kOffsets].as<uint64_t>(),
                        set[kTargets].as<int32_t>(), set[kQueue].as<int32_t>(), queued.get()};
    gpu.LaunchOver(StartKernel, n, search, n);
    unsigned begin = 0;
    unsigned end = 1;
    for (int32_t level = 1; begin < end; ++level) {
      gpu.LaunchOver(LevelKernel, end - begin, search, begin, end, level);
      gpu.Copy(seen.get(), queued.get(), sizeof(unsigned));
      gpu.Finish();
      begin = end;
      end = *seen;
    }
  };
  return {.launch = launch, .waits_on_host = true};
}

void RegisterGpu(Registry& registry) {
  registry.Add(gpu::TypedVariant<int32_t>("bfs", "tuned", Prepare));
}

const Registrar kGpu(RegisterGpu);

}  // namespace
}  // namespace fleetmark::kernels::bfs
