// A register-tiled matrix product on the vector units, for both vendors.
//
// A block computes a tile of C in steps along k. While it multiplies one step's slices of A and B
// out of shared memory, the next step's are on their way from global memory, and within a step the
// next operands are on their way to registers.
#pragma once

#include <cstdint>

#include "kernels/backends/gpu/launch.cuh"
#include "kernels/gemm/gemm.h"

namespace fleetmark::kernels::gemm {

// A block has kRows by kColumns of C, and a thread kThreadRows by kThreadColumns of that.
template <typename Element, int kRowCount, int kColumnCount, int kDepthCount, int kThreadRowCount,
          int kThreadColumnCount, int kBlockCount, int kAcrossCount = 8>
struct Tiling {
  using T = Element;
  static constexpr int kRows = kRowCount;
  static constexpr int kColumns = kColumnCount;
  static constexpr int kDepth = kDepthCount;
  static constexpr int kThreadRows = kThreadRowCount;
  static constexpr int kThreadColumns = kThreadColumnCount;
  // How many blocks should fit a multiprocessor's registers.
  static constexpr int kBlocks = kBlockCount;

  static constexpr int kPack = gpu::Pack<T>::kSize;
  static constexpr int kThreads = kRows * kColumns / (kThreadRows * kThreadColumns);
  // Each 32 threads form a patch kDown by kAcross, so that their reads of shared memory are few and
  // contiguous. That is a matter of speed only: nothing relies on their running together.
  static constexpr int kAcross = kAcrossCount;
  static constexpr int kDown = 32 / kAcross;
  static constexpr int kPatchesAcross = kColumns / (kAcross * kThreadColumns);
  // A's slice is stored transposed, and the padding spreads those stores over the banks.
  static constexpr int kPitch = kRows + kPack;
  static constexpr int kPacksOfA = kRows * kDepth / kPack / kThreads;
  static constexpr int kPacksOfB = kColumns * kDepth / kPack / kThreads;
  static_assert(kPacksOfA > 0 && kPacksOfB > 0 && kDepth % 2 == 0);

  struct Slices {
    alignas(16) T a[kDepth][kPitch];
    alignas(16) T b[kDepth][kColumns];
  };
};

// Carries one thread's part of the slices from global to shared memory. Rows of A and columns of B
// past the edge repeat valid ones, which only reaches elements of C that are not stored. With
// kAligned, k is a multiple of the depth and n of the pack.
template <typename Shape, bool kAligned>
class SliceLoader {
  using T = typename Shape::T;
  static constexpr int kPack = Shape::kPack;
  static constexpr int kPerRowOfA = Shape::kDepth / kPack;
  static constexpr int kPerRowOfB = Shape::kColumns / kPack;
  static constexpr int kRowsOfAAtOnce = Shape::kThreads / kPerRowOfA;
  static constexpr int kRowsOfBAtOnce = Shape::kThreads / kPerRowOfB;

 public:
  __device__ SliceLoader(Size size, uint64_t top, uint64_t left, const T* a, const T* b)
      : n_(size.n), depth_left_(size.k) {
#pragma unroll
    for (int p = 0; p < Shape::kPacksOfA; ++p) {
      const uint64_t row = top + RowOfA() + p * kRowsOfAAtOnce;
      a_[p] = a + (row < size.m ? row : 0) * size.k + DepthOfA();
    }
    const uint64_t column = left + ColumnOfB() < size.n ? left + ColumnOfB() : 0;
    columns_left_ = size.n - column < kPack ? static_cast<int>(size.n - column) : kPack;
    b_ = b + DepthOfB() * size.n + column;
  }

  __device__ void Fetch() {
    const int depth = depth_left_ < Shape::kDepth ? static_cast<int>(depth_left_) : Shape::kDepth;
#pragma unroll
    for (int p = 0; p < Shape::kPacksOfA; ++p) {
      from_a_[p] = Load(a_[p], depth - DepthOfA());
      a_[p] += Shape::kDepth;
    }
#pragma unroll
    for (int p = 0; p < Shape::kPacksOfB; ++p) {
      from_b_[p] = Load(b_, DepthOfB() + p * kRowsOfBAtOnce < depth ? columns_left_ : 0);
      b_ += kRowsOfBAtOnce * n_;
    }
    depth_left_ -= Shape::kDepth;
  }

  __device__ void Store(typename Shape::Slices& slices) const {
#pragma unroll
    for (int p = 0; p < Shape::kPacksOfA; ++p) {
#pragma unroll
      for (int i = 0; i < kPack; ++i) {
        slices.a[DepthOfA() + i][RowOfA() + p * kRowsOfAAtOnce] = from_a_[p].at[i];
      }
    }
#pragma unroll
    for (int p = 0; p < Shape::kPacksOfB; ++p) {
      gpu::StorePack(&slices.b[DepthOfB() + p * kRowsOfBAtOnce][ColumnOfB()], from_b_[p]);
    }
  }

 private:
  __device__ static int RowOfA() { return threadIdx.x / kPerRowOfA; }
  __device__ static int DepthOfA() { return threadIdx.x % kPerRowOfA * kPack; }
  __device__ static int DepthOfB() { return threadIdx.x / kPerRowOfB; }
  __device__ static int ColumnOfB() { return threadIdx.x % kPerRowOfB * kPack; }

  __device__ static gpu::Pack<T> Load(const T* first, [[maybe_unused]] int valid) {
    gpu::Pack<T> pack;
    if constexpr (kAligned) {
      pack = gpu::LoadPack<kPack>(first);
    } else {
#pragma unroll
      for (int i = 0; i < kPack; ++i) pack.at[i] = i < valid ? first[i] : T(0);
    }
    return pack;
  }

  uint64_t n_;
  uint64_t depth_left_;
  int columns_left_;
  const T* a_[Shape::kPacksOfA];
  const T* b_;
  gpu::Pack<T> from_a_[Shape::kPacksOfA];
  gpu::Pack<T> from_b_[Shape::kPacksOfB];
};

// One thread's elements of C: packs of rows and of columns, a patch's height and width apart.
template <typename Shape>
class ThreadTile {
  using T = typename Shape::T;
  static constexpr int kPack = Shape::kPack;
  static constexpr int kRowPacks = Shape::kThreadRows / kPack;
  static constexpr int kColumnPacks = Shape::kThreadColumns / kPack;

 public:
  struct Operands {
    gpu::Pack<T> a[kRowPacks];
    gpu::Pack<T> b[kColumnPacks];
  };

  __device__ ThreadTile() {
    const int patch = threadIdx.x / 32;
    const int lane = threadIdx.x % 32;
    // Neighbouring lanes pair up down a column, which lets shared memory serve them together.
    const int down = lane / (2 * Shape::kAcross) * 2 + lane % 2;
    const int across = lane / 2 % Shape::kAcross;
    row_ = patch / Shape::kPatchesAcross * Shape::kDown * Shape::kThreadRows + down * kPack;
    column_ =
        patch % Shape::kPatchesAcross * Shape::kAcross * Shape::kThreadColumns + across * kPack;
  }

  __device__ void Read(const typename Shape::Slices& slices, int depth, Operands& operands) const {
#pragma unroll
    for (int p = 0; p < kRowPacks; ++p) {
      operands.a[p] = gpu::LoadPack<kPack>(&slices.a[depth][row_ + p * Shape::kDown * kPack]);
    }
#pragma unroll
    for (int p = 0; p < kColumnPacks; ++p) {
      operands.b[p] = gpu::LoadPack<kPack>(&slices.b[depth][column_ + p * Shape::kAcross * kPack]);
    }
  }

  __device__ void Multiply(const Operands& operands) {
#pragma unroll
    for (int i = 0; i < Shape::kThreadRows; ++i) {
#pragma unroll
      for (int step = 0; step < Shape::kThreadColumns; ++step) {
        // Back and forth, so that each multiply-add shares an operand with the one before.
        const int j = i % 2 == 0 ? step : Shape::kThreadColumns - 1 - step;
        sums_[i][j] += operands.a[i / kPack].at[i % kPack] * operands.b[j / kPack].at[j % kPack];
      }
    }
  }

  template <bool kAligned>
  __device__ void Write(Size size, uint64_t top, uint64_t left, T* c) const {
#pragma unroll
    for (int i = 0; i < Shape::kThreadRows; ++i) {
      const uint64_t row = top + row_ + i / kPack * Shape::kDown * kPack + i % kPack;
#pragma unroll
      for (int p = 0; p < kColumnPacks; ++p) {
        const uint64_t column = left + column_ + p * Shape::kAcross * kPack;
        if (row >= size.m || column >= size.n) continue;
        T* first = c + row * size.n + column;
        gpu::Pack<T> pack;
#pragma unroll
        for (int j = 0; j < kPack; ++j) {
          pack.at[j] = T(kAlpha) * sums_[i][p * kPack + j];
          if (!kAligned && column + j < size.n) first[j] = pack.at[j];
        }
        if (kAligned) gpu::StorePack(first, pack);
      }
    }
  }

 private:
  int row_;
  int column_;
  T sums_[Shape::kThreadRows][Shape::kThreadColumns] = {};
};

// Tiles are taken in bands of this many rows, column by column, so that the blocks that run
// together share their operands in the cache.
inline constexpr unsigned kBandRows = 8;

template <typename Shape, bool kAligned>
__global__ void FLEETMARK_LAUNCH_BOUNDS(Shape::kThreads, Shape::kBlocks)
    TunedKernel(Size size, typename Shape::T* __restrict__ c,
                const typename Shape::T* __restrict__ a, const typename Shape::T* __restrict__ b) {
  __shared__ typename Shape::Slices slices[2];
  const auto tiles_down = static_cast<unsigned>(CeilDiv(size.m, Shape::kRows));
  const auto per_band = static_cast<unsigned>(CeilDiv(size.n, Shape::kColumns)) * kBandRows;
  const unsigned band_top = blockIdx.x / per_band * kBandRows;
  const unsigned band_rows = min(kBandRows, tiles_down - band_top);
  const uint64_t top = uint64_t{band_top + blockIdx.x % per_band % band_rows} * Shape::kRows;
  const uint64_t left = uint64_t{blockIdx.x % per_band / band_rows} * Shape::kColumns;

  SliceLoader<Shape, kAligned> loader(size, top, left, a, b);
  ThreadTile<Shape> tile;
  typename ThreadTile<Shape>::Operands operands[2];
  loader.Fetch();
  loader.Store(slices[0]);
  __syncthreads();
  tile.Read(slices[0], 0, operands[0]);

  int current = 0;
  for (auto steps = static_cast<unsigned>(CeilDiv(size.k, Shape::kDepth)); steps > 1; --steps) {
    loader.Fetch();
#pragma unroll
    for (int depth = 0; depth < Shape::kDepth; ++depth) {
      if (depth == Shape::kDepth - 1) {
        current ^= 1;
        loader.Store(slices[current]);
        __syncthreads();
      }
      tile.Read(slices[current], (depth + 1) % Shape::kDepth, operands[(depth + 1) % 2]);
      tile.Multiply(operands[depth % 2]);
    }
  }
#pragma unroll 1
  for (int depth = 0; depth < Shape::kDepth; ++depth) {
    tile.Read(slices[current], depth, operands[0]);
    tile.Multiply(operands[0]);
  }
  tile.template Write<kAligned>(size, top, left, c);
}

template <typename Shape>
uint64_t TileCount(Size size) {
  return CeilDiv(size.m, Shape::kRows) * CeilDiv(size.n, Shape::kColumns);
}

template <typename Shape, bool kAligned>
void LaunchTiling(const gpu::Gpu& gpu, Size size, const Buffers& set) {
  using T = typename Shape::T;
  const uint64_t tiles = TileCount<Shape>(size);
  if (tiles > INT32_MAX / Shape::kThreads || size.k > UINT32_MAX) {
    throw Unsupported("the product has more tiles or steps than one launch can take");
  }
  gpu.Launch(TunedKernel<Shape, kAligned>, tiles, Shape::kThreads, size, set[kC].as<T>(),
             set[kA].as<T>(), set[kB].as<T>());
}

}  // namespace fleetmark::kernels::gemm
