#include <atomic>
#include <cstdint>
#include <functional>
#include <thread>
#include <utility>

#include "kernels/backends/cpu/loops.h"
#include "kernels/backends/cpu/stl.h"
#include "kernels/backends/cpu/variants.h"
#include "kernels/scan/scan.h"

namespace fleetmark::kernels::scan {
namespace {

// Each lane becomes the sum of itself and the lanes before it, in doubling steps.
template <int kStep = 1, typename V, int... kLane>
V AddEarlierLanes(V lanes, std::integer_sequence<int, kLane...> order) {
  if constexpr (kStep >= order.size()) {
    return lanes;
  } else {
    const V shifted = {(kLane < kStep ? 0 : lanes[kLane < kStep ? 0 : kLane - kStep])...};
    return AddEarlierLanes<2 * kStep>(lanes + shifted, order);
  }
}

// Scans `count` elements on from `carry`. Meanwhile it fetches as many from `next` into the cache.
template <int kBytes>
void ScanStretch(cpu::Width<kBytes> width, bool stream, uint32_t carry, uint64_t count,
                 const uint32_t* in, uint32_t* out, const uint32_t* next) {
  using V = cpu::Vector<uint32_t, kBytes>;
  constexpr int kLanes = kBytes / sizeof(uint32_t);
  uint64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    __builtin_prefetch(next + i, 0, 2);
    const V values = cpu::Load<V>(in + i);
    const V sums = AddEarlierLanes(values, std::make_integer_sequence<int, kLanes>());
    cpu::WriteVectors(width, stream, out + i, sums - values + carry);
    carry += sums[kLanes - 1];
  }
  for (; i < count; ++i) out[i] = std::exchange(carry, carry + in[i]);
}

// Reads memory once. Threads take turns at chunks that fit in L2: each sums its chunk, passes the
// running total on, and scans the chunk from its cache.
void Scan(const cpu::Threads& threads, uint64_t n, const uint32_t* in, uint32_t* out) {
  constexpr uint64_t kChunk = 1 << 15;
  const uint64_t chunks = CeilDiv(n, kChunk);
  const int members = static_cast<int>(std::min<uint64_t>(chunks, threads.size()));
  const bool stream = threads.Overflows(2 * n * sizeof(uint32_t));
  // The number of chunks summed so far in the high half, and their total in the low.
  alignas(cpu::kLineBytes) std::atomic<uint64_t> baton = 0;
  threads.Run(members, [&](auto width, int member) {
    for (uint64_t chunk = member; chunk < chunks; chunk += members) {
      const uint64_t first = chunk * kChunk;
      const uint64_t count = std::min(kChunk, n - first);
      const uint32_t sum =
          cpu::FoldStretch(width, count, 0U, std::plus(), std::identity(), in + first);
      uint64_t passed = 0;
      for (int spins = 0; (passed = baton.load(std::memory_order_relaxed)) >> 32 != chunk;
           ++spins) {
        if (spins > 1 << 16) std::this_thread::yield();
      }
      const auto carry = static_cast<uint32_t>(passed);
      baton.store((chunk + 1) << 32 | (carry + sum), std::memory_order_relaxed);
      ScanStretch(width, stream, carry, count, in + first, out + first,
                  in + first + members * kChunk);
    }
    cpu::FinishStreaming();
  });
}

void RegisterCpu(Registry& registry) {
  cpu::AddThreaded<uint32_t>(
      registry, "scan",
      [](uint32_t, const cpu::Threads& threads, uint64_t n, const Buffers& buffers) {
        Scan(threads, n, buffers[kIn].as<uint32_t>(), buffers[kOut].as<uint32_t>());
      });
  cpu::AddStl<uint32_t>(registry, "scan", [](uint32_t, uint64_t n, const Buffers& buffers) {
    const uint32_t* in = buffers[kIn].as<uint32_t>();
    std::exclusive_scan(cpu::kParallel, in, in + n, buffers[kOut].as<uint32_t>(), 0U);
  });
}

const Registrar kCpu(RegisterCpu);

}  // namespace
}  // namespace fleetmark::kernels::scan
