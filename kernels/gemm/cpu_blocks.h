// One thread's part of a matrix product, blocked for the caches. A block of B is packed to stay in
// L2, a few rows of A stay in L1 while they sweep it, and a tile of C stays in registers.
#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/backends/cpu/loops.h"
#include "kernels/backends/cpu/vectors.h"

namespace fleetmark::kernels::gemm {

// C = alpha A B + beta C on row-major matrices. A's rows are `depth` apart, B's and C's `stride`.
template <typename T>
struct Product {
  uint64_t rows, columns, depth, stride;
  T alpha, beta;
  const T* a;
  const T* b;
  T* c;
};

// What every vector width's tiles divide, so that threads can split C without knowing the width.
inline constexpr uint64_t kRowStep = 24;
inline constexpr uint64_t kColumnStepBytes = 192;

inline constexpr uint64_t kBlockDepth = 256;
inline constexpr uint64_t kBlockRows = 96 * kRowStep;
// A line longer than the rows that it separates, so that they fall in different cache sets.
template <typename T>
inline constexpr uint64_t kPackedStride = kBlockDepth + cpu::kLineBytes / sizeof(T);

// A thread's working memory, aligned to a line.
template <typename T>
struct Packs {
  // kBlockRows by kPackedStride.
  T* a;
  // kBlockDepth by `block_columns`, which is a multiple of the column step.
  T* b;
  uint64_t block_columns;
};

template <typename T, int kBytes>
class BlockedProduct {
 public:
  static void Run(const Product<T>& p, const Packs<T>& packs) {
    for (uint64_t row = 0; row < p.rows; row += kBlockRows) {
      for (uint64_t level = 0; level < p.depth; level += kBlockDepth) {
        for (uint64_t column = 0; column < p.columns; column += packs.block_columns) {
          const Product<T> block{.rows = std::min(kBlockRows, p.rows - row),
                                 .columns = std::min(packs.block_columns, p.columns - column),
                                 .depth = std::min(kBlockDepth, p.depth - level),
                                 .stride = p.stride,
                                 .alpha = p.alpha,
                                 .beta = level == 0 ? p.beta : 1,
                                 .a = p.a + row * p.depth + level,
                                 .b = p.b + level * p.stride + column,
                                 .c = p.c + row * p.stride + column};
          PackB(block, packs.b);
          for (uint64_t top = 0; top < block.rows; top += kRows) {
            if (column == 0) PackA(block, p.depth, top, packs.a);
            // The next rows of A arrive while these are used.
            const T* next = column == 0 ? block.a + (top + kRows) * p.depth
                                        : packs.a + (top + kRows) * kPackedStride<T>;
            Sweep(block, packs, top, next, column == 0 ? p.depth : kPackedStride<T>);
          }
        }
      }
    }
  }

 private:
  using V = cpu::Vector<T, kBytes>;
  static constexpr int kLanes = kBytes / sizeof(T);
  // The tile takes 24 of AVX-512's 32 registers, or 12 of 16, and leaves room for the operands.
  static constexpr int kRows = kBytes == 64 ? 8 : 6;
  static constexpr int kVectors = kBytes == 64 ? 3 : 2;
  static constexpr uint64_t kColumns = kVectors * kLanes;
  static_assert(kRowStep % kRows == 0 && kColumnStepBytes % (kVectors * kBytes) == 0);

  // Rows past the edge are zeros, so that every tile is whole.
  static void PackA(const Product<T>& block, uint64_t a_stride, uint64_t top, T* packed) {
    for (uint64_t row = top; row < top + kRows; ++row) {
      T* to = packed + row * kPackedStride<T>;
      if (row < block.rows) {
        std::copy_n(block.a + row * a_stride, block.depth, to);
      } else {
        std::fill_n(to, block.depth, 0);
      }
    }
  }

  // Into strips one tile wide, each contiguous from top to bottom.
  static void PackB(const Product<T>& block, T* packed) {
    const uint64_t whole = block.columns - block.columns % kColumns;
    for (uint64_t level = 0; level < block.depth; ++level) {
      const T* from = block.b + level * block.stride;
      T* to = packed + level * kColumns;
      for (uint64_t left = 0; left < whole; left += kColumns, to += kColumns * block.depth) {
        for (int v = 0; v < kVectors; ++v) {
          __builtin_prefetch(from + 4 * block.stride + left + v * kLanes, 0, 2);
          cpu::Store(to + v * kLanes, cpu::Load<V>(from + left + v * kLanes));
        }
      }
      if (whole == block.columns) continue;
      std::fill(std::copy(from + whole, from + block.columns, to), to + kColumns, 0);
    }
  }

  static void Sweep(const Product<T>& block, const Packs<T>& packs, uint64_t top, const T* next,
                    uint64_t next_stride) {
    for (uint64_t left = 0, strip = 0; left < block.columns; left += kColumns, ++strip) {
      T* c = block.c + top * block.stride + left;
      for (int r = 0; r < kRows; ++r) {
        for (int v = 0; v < kVectors; ++v)
          __builtin_prefetch(c + r * block.stride + v * kLanes, 1, 2);
      }
      V sums[kRows][kVectors] = {};
      MultiplyTile(packs.a + top * kPackedStride<T>, packs.b + left * block.depth, block.depth,
                   next + strip % kRows * next_stride, sums);
      if (top + kRows <= block.rows && left + kColumns <= block.columns) {
        AddTile(block.alpha, block.beta, sums, c, block.stride);
        continue;
      }
      T tile[kRows][kColumns];
      AddTile(block.alpha, 0, sums, tile[0], kColumns);
      for (uint64_t r = 0; r < std::min<uint64_t>(kRows, block.rows - top); ++r) {
        for (uint64_t j = 0; j < std::min(kColumns, block.columns - left); ++j) {
          T& out = c[r * block.stride + j];
          out = block.beta == 0 ? tile[r][j] : tile[r][j] + block.beta * out;
        }
      }
    }
  }

  static void MultiplyTile(const T* a, const T* b, uint64_t depth, const T* ahead,
                           V (&sums)[kRows][kVectors]) {
#pragma GCC unroll 2
    for (uint64_t level = 0; level < depth; ++level, b += kColumns) {
      __builtin_prefetch(ahead + level, 0, 2);
      V operands[kVectors];
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) {
        operands[v] = cpu::Load<V>(b + v * kLanes);
        if constexpr (kBytes == cpu::kLineBytes) __builtin_prefetch(b + 8 * kColumns + v * kLanes);
      }
#pragma GCC unroll 8
      for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 8
        for (int v = 0; v < kVectors; ++v)
          sums[r][v] += a[r * kPackedStride<T> + level] * operands[v];
      }
    }
  }

  // With beta 0, C is not read: it may hold NaNs.
  static void AddTile(T alpha, T beta, const V (&sums)[kRows][kVectors], T* c, uint64_t stride) {
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) {
        T* out = c + r * stride + v * kLanes;
        cpu::Store(out,
                   beta == 0 ? alpha * sums[r][v] : alpha * sums[r][v] + beta * cpu::Load<V>(out));
      }
    }
  }
};

}  // namespace fleetmark::kernels::gemm
