// A scan that reads and writes each element once. Every block holds a large tile in registers,
// publishes the tile's sum, and finds the sum of all before it by looking back at what the earlier
// tiles have published (Merrill and Garland's decoupled look-back). Large tiles keep enough loads
// in flight while some blocks wait.
#pragma once

#include <cstdint>
#include <functional>

#include "kernels/backends/gpu/fold.cuh"
#include "kernels/scan/scan.h"

namespace fleetmark::kernels::scan {

// One 64-bit word a tile, so that it is read and written whole: the launch's number, whether the
// sum includes all earlier tiles, and the sum. The number spares clearing them between launches.
class TileStates {
 public:
  TileStates(unsigned long long* words, uint32_t launch) : words_(words), tag_(launch << 1) {}

  __device__ void Publish(int64_t tile, uint32_t sum, bool inclusive) const {
    words_[tile] = static_cast<unsigned long long>(tag_ | (inclusive ? 1 : 0)) << 32 | sum;
  }

  // The sum of all the tiles before this one. A whole warp calls it, and each lane reads one tile.
  __device__ uint32_t LookBack(int64_t tile) const {
    const int lane = threadIdx.x % gpu::kLanes;
    uint32_t sum = 0;
    for (int64_t mine = tile - 1 - lane;; mine -= gpu::kLanes) {
      unsigned long long word = static_cast<unsigned long long>(tag_ | 1) << 32;
      uint64_t inclusive = 0;
      uint64_t needed = 0;
      bool ready = mine < 0;
      // Only the tiles up to the nearest inclusive one have to be ready.
      do {
        if (!ready) word = words_[mine];
        ready = (static_cast<uint32_t>(word >> 32) & ~1U) == tag_;
        inclusive = gpu::Ballot(ready && (word >> 32 & 1) != 0);
        needed = inclusive ^ (inclusive - 1);
      } while ((gpu::Ballot(!ready) & needed) != 0);
      if ((needed >> lane & 1) != 0) sum += static_cast<uint32_t>(word);
      if (inclusive != 0) return gpu::FoldLanes(sum, std::plus<uint32_t>());
    }
  }

 private:
  volatile unsigned long long* words_;
  uint32_t tag_;
};

// A tile may wait only for tiles that have started. NVIDIA starts blocks in order; elsewhere they
// take tickets.
__device__ inline uint64_t NextTile([[maybe_unused]] unsigned* tickets) {
#ifdef __HIPCC__
  __shared__ unsigned ticket;
  if (threadIdx.x == 0) ticket = atomicInc(tickets, gridDim.x - 1);
  __syncthreads();
  return ticket;
#else
  return blockIdx.x;
#endif
}

__device__ inline uint32_t InclusiveOverLanes(uint32_t value) {
#pragma unroll
  for (int distance = 1; distance < gpu::kLanes; distance *= 2) {
    const uint32_t below = gpu::ShuffleUp(value, distance);
    if (static_cast<int>(threadIdx.x % gpu::kLanes) >= distance) value += below;
  }
  return value;
}

// Each warp has a stretch of the tile, and its lanes take the packs of that stretch in turn.
template <int kThreads, int kPacks, bool kFull>
__device__ void ScanTile(TileStates states, uint64_t tile, int count, uint32_t* out,
                         const uint32_t* in) {
  constexpr int kWarps = kThreads / gpu::kLanes;
  constexpr int kStep = 4 * gpu::kLanes;
  __shared__ uint32_t of_warp[kWarps];
  __shared__ uint32_t before_tile;
  const int lane = threadIdx.x % gpu::kLanes;
  const int warp = threadIdx.x / gpu::kLanes;
  const int first = warp * kPacks * kStep + 4 * lane;

  gpu::Pack<uint32_t> packs[kPacks];
  uint32_t sum = 0;
#pragma unroll
  for (int p = 0; p < kPacks; ++p) {
    const int at = first + p * kStep;
    if (kFull) packs[p] = gpu::LoadPack<4>(in + at);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (!kFull) packs[p].at[i] = at + i < count ? in[at + i] : 0;
      sum += packs[p].at[i];
    }
  }
  sum = gpu::FoldLanes(sum, std::plus<uint32_t>());
  if (lane == 0) of_warp[warp] = sum;
  __syncthreads();

  // Later tiles wait for this, so it comes before the scan within the tile.
  const uint32_t warp_sum = lane < kWarps ? of_warp[lane] : 0;
  if (warp == 0) {
    const uint32_t total = gpu::FoldLanes(warp_sum, std::plus<uint32_t>());
    if (lane == 0) states.Publish(tile, total, false);
    const uint32_t before = states.LookBack(tile);
    if (lane == 0) {
      states.Publish(tile, before + total, true);
      before_tile = before;
    }
  }
  uint32_t running = gpu::FoldLanes(lane < warp ? warp_sum : 0, std::plus<uint32_t>());
  __syncthreads();
  running += before_tile;

#pragma unroll
  for (int p = 0; p < kPacks; ++p) {
    const gpu::Pack<uint32_t> pack = packs[p];
    const uint32_t own = pack.at[0] + pack.at[1] + pack.at[2] + pack.at[3];
    const uint32_t through = InclusiveOverLanes(own);
    gpu::Pack<uint32_t> result;
    result.at[0] = running + through - own;
#pragma unroll
    for (int i = 1; i < 4; ++i) result.at[i] = result.at[i - 1] + pack.at[i - 1];
    running += gpu::ShuffleFrom(through, gpu::kLanes - 1);
    const int at = first + p * kStep;
    if (kFull) gpu::StorePack(out + at, result);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (!kFull && at + i < count) out[at + i] = result.at[i];
    }
  }
}

// Asks for a later tile to be brought into the cache. Memory then stays busy while blocks wait, and
// no tile is held up by one slow load.
template <int kThreads, int kTile>
__device__ void Prefetch([[maybe_unused]] const uint32_t* tile) {
#ifndef __HIPCC__
  constexpr int kLine = 128 / sizeof(uint32_t);
  for (int i = threadIdx.x * kLine; i < kTile; i += kThreads * kLine) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(tile + i));
  }
#endif
}

template <int kThreads, int kPacks, int kBlocks>
__global__ void FLEETMARK_LAUNCH_BOUNDS(kThreads, kBlocks)
    ScanKernel(TileStates states, unsigned* tickets, uint64_t n, uint64_t ahead, uint32_t* out,
               const uint32_t* in) {
  constexpr int kTile = kThreads * kPacks * 4;
  const uint64_t tile = NextTile(tickets);
  const uint64_t start = tile * kTile;
  if (start + ahead + kTile <= n) Prefetch<kThreads, kTile>(in + start + ahead);
  if (n - start >= kTile) {
    ScanTile<kThreads, kPacks, true>(states, tile, kTile, out + start, in + start);
  } else {
    ScanTile<kThreads, kPacks, false>(states, tile, static_cast<int>(n - start), out + start,
                                      in + start);
  }
}

// Prefetches `ahead` elements in front of the tiles being read.
template <int kThreads, int kPacks, int kBlocks>
auto TunedScan(const gpu::Gpu& gpu, uint64_t n, uint64_t ahead) {
  const uint64_t tiles = CeilDiv(n, kThreads * kPacks * 4);
  return [=, states = gpu.Scratch<unsigned long long>(tiles), tickets = gpu.Scratch<unsigned>(1),
          launches = uint32_t{0}](const Buffers& set) mutable {
    gpu.Launch(ScanKernel<kThreads, kPacks, kBlocks>, tiles, kThreads,
               TileStates(states.get(), ++launches), tickets.get(), n, ahead,
               set[kOut].as<uint32_t>(), set[kIn].as<uint32_t>());
  };
}

}  // namespace fleetmark::kernels::scan
