#include <memory>

#include "kernels/backends/sycl/launch.h"
#include "kernels/gemm/gemm.h"

namespace fleetmark::kernels::gemm {
namespace {

// A group is kSide by kSide work-items, each with kEach by kEach elements of C, kSide apart so that
// neighbours touch neighbouring addresses. A and B pass through local memory kSide deep.
constexpr int kSide = 16;
constexpr int kEach = 4;
constexpr int kTile = kSide * kEach;
static_assert(kSide * kSide == sycl_api::kGroupSize);

template <typename T>
void MultiplyInTiles(sycl_api::Queue& queue, Size size, const T* a, const T* b, T* c) {
  const uint64_t across = CeilDiv(size.n, kTile);
  const auto tile = [=](sycl::nd_item<1> item, const sycl::local_accessor<T>& local) {
    const int x = item.get_local_id(0) % kSide;
    const int y = item.get_local_id(0) / kSide;
    const uint64_t row = item.get_group(0) / across * kTile + y;
    const uint64_t column = item.get_group(0) % across * kTile + x;
    const auto a_at = [&](int r, int k) -> T& { return local[(r * kSide + y) * kSide + k]; };
    const auto b_at = [&](int k, int r) -> T& {
      return local[(kSide + k) * kTile + r * kSide + x];
    };
    T sums[kEach][kEach] = {};
    for (uint64_t depth = 0; depth < size.k; depth += kSide) {
#pragma unroll
      for (int r = 0; r < kEach; ++r) {
        const uint64_t i = row + r * kSide;
        const uint64_t j = column + r * kSide;
        a_at(r, x) = i < size.m && depth + x < size.k ? a[i * size.k + depth + x] : 0;
        b_at(y, r) = j < size.n && depth + y < size.k ? b[(depth + y) * size.n + j] : 0;
      }
      sycl::group_barrier(item.get_group());
#pragma unroll
      for (int k = 0; k < kSide; ++k) {
#pragma unroll
        for (int e = 0; e < kEach * kEach; ++e) {
          T& sum = sums[e / kEach][e % kEach];
          sum = sycl::fma(a_at(e / kEach, k), b_at(k, e % kEach), sum);
        }
      }
      sycl::group_barrier(item.get_group());
    }
#pragma unroll
    for (int e = 0; e < kEach * kEach; ++e) {
      const uint64_t i = row + e / kEach * kSide;
      const uint64_t j = column + e % kEach * kSide;
      if (i < size.m && j < size.n) c[i * size.n + j] = T(kAlpha) * sums[e / kEach][e % kEach];
    }
  };
  sycl_api::ForGroups<T, 2 * kSide * kTile>(queue, CeilDiv(size.m, kTile) * across, tile);
}

// For a CPU, a work-item keeps a few rows of one strip of C in registers. A strip is a cache line
// wide.
constexpr int kRegisterRows = 6;
template <typename T>
using StripRow = sycl::vec<T, 64 / sizeof(T)>;

// First copies each strip of B into one run of memory, padded with zeros: in B itself, each step
// would touch another page and the same cache set.
template <typename T>
void MultiplyInRegisters(sycl_api::Queue& queue, Size size, const T* a, const T* b, T* c,
                         StripRow<T>* strips) {
  constexpr uint64_t kWidth = StripRow<T>::size();
  const uint64_t across = CeilDiv(size.n, kWidth);
  sycl_api::ForEachAlone(queue, size.k, [=](uint64_t k) {
    for (uint64_t j = 0; j < across * kWidth; ++j) {
      strips[j / kWidth * size.k + k][j % kWidth] = j < size.n ? b[k * size.n + j] : 0;
    }
  });
  const uint64_t down = CeilDiv(size.m, kRegisterRows);
  sycl_api::ForEachAlone(queue, across * down, [=](uint64_t block) {
    const uint64_t strip = block / down;
    const uint64_t row = block % down * kRegisterRows;
    StripRow<T> sums[kRegisterRows] = {};
    for (uint64_t k = 0; k < size.k; ++k) {
#pragma unroll
      for (int r = 0; r < kRegisterRows; ++r) {
        const StripRow<T> factor(a[sycl::min(row + r, size.m - 1) * size.k + k]);
        sums[r] = sycl::fma(factor, strips[strip * size.k + k], sums[r]);
      }
    }
#pragma unroll
    for (int r = 0; r < kRegisterRows; ++r) {
      const StripRow<T> scaled = T(kAlpha) * sums[r];
      for (uint64_t j = 0; row + r < size.m && j < sycl::min(kWidth, size.n - strip * kWidth);
           ++j) {
        c[(row + r) * size.n + strip * kWidth + j] = scaled[j];
      }
    }
  });
}

const auto kPrepare = []<typename T>(T, sycl_api::Queue& queue, const Problem& problem) {
  const Size size = problem.size;
  std::shared_ptr<StripRow<T>[]> strips;
  if (queue.on_cpu()) {
    strips = queue.Allocate<StripRow<T>>(CeilDiv(size.n, StripRow<T>::size()) * size.k);
  }
  return Launcher{[=, &queue](const Buffers& buffers) {
    const T* a = buffers[kA].as<T>();
    const T* b = buffers[kB].as<T>();
    T* c = buffers[kC].as<T>();
    if (strips) return MultiplyInRegisters(queue, size, a, b, c, strips.get());
    MultiplyInTiles(queue, size, a, b, c);
  }};
};

void RegisterSycl(Registry& registry) {
  sycl_api::AddVariant<float, double>(registry, "gemm", kPrepare);
}

const Registrar kSycl(RegisterSycl);

}  // namespace
}  // namespace fleetmark::kernels::gemm
