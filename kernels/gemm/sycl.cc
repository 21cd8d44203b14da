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

const auto kLaunch = []<typename T>(T, sycl::queue& queue, const Problem& problem,
                                    const Buffers& buffers) {
  const Size size = problem.size;
  const uint64_t across = CeilDiv(size.n, kTile);
  const T* a = buffers[kA].as<T>();
  const T* b = buffers[kB].as<T>();
  T* c = buffers[kC].as<T>();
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
};

void RegisterSycl(Registry& registry) {
  sycl_api::AddLaunch<float, double>(registry, "gemm", kLaunch);
}

const Registrar kSycl(RegisterSycl);

}  // namespace
}  // namespace fleetmark::kernels::gemm
