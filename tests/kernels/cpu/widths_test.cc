// A processor runs only its widest code. Here every width's blocking runs on any processor, because
// the compiler splits vectors that the hardware lacks.
#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <numeric>
#include <vector>

#include "kernels/backends/cpu/loops.h"
#include "kernels/core/pattern.h"
#include "kernels/gemm/cpu_blocks.h"

namespace fleetmark::kernels::cpu {
namespace {

template <typename Width>
class EveryWidth : public testing::Test {};
using Widths = testing::Types<Width<16>, Width<32>, Width<64>>;
TYPED_TEST_SUITE(EveryWidth, Widths);

template <typename T>
std::vector<T> SmallWholeNumbers(uint64_t count, uint32_t stream) {
  std::vector<T> values(count);
  for (uint64_t i = 0; i < count; ++i) values[i] = ValueAt<T>(Whole(1, stream, -4, 4), i);
  return values;
}

template <typename T, int kBytes>
void ExpectExactProduct(Size size, T beta) {
  const auto [m, n, k] = size;
  const std::vector<T> a = SmallWholeNumbers<T>(m * k, 0);
  const std::vector<T> b = SmallWholeNumbers<T>(k * n, 1);
  std::vector<T> c = beta == 0 ? std::vector<T>(m * n, NAN) : SmallWholeNumbers<T>(m * n, 2);
  std::vector<T> expected(m * n);
  for (uint64_t i = 0; i < m * n; ++i) {
    if (beta != 0) expected[i] = beta * c[i];
    for (uint64_t j = 0; j < k; ++j) expected[i] += 2 * a[i / n * k + j] * b[j * n + i % n];
  }
  const uint64_t block_columns = gemm::kColumnStepBytes / sizeof(T);
  std::vector<T> packed_a(gemm::kBlockRows * gemm::kPackedStride<T>, NAN);
  std::vector<T> packed_b(gemm::kBlockDepth * block_columns, NAN);
  gemm::BlockedProduct<T, kBytes>::Run({m, n, k, n, 2, beta, a.data(), b.data(), c.data()},
                                       {packed_a.data(), packed_b.data(), block_columns});
  EXPECT_EQ(c, expected) << m << "x" << n << "x" << k << ", beta " << beta;
}

TYPED_TEST(EveryWidth, MultipliesExactlyAcrossTheEdgesOfTilesAndBlocks) {
  for (const Size size : {Size(1), Size(24, 48, 3), Size(25, 101, gemm::kBlockDepth + 1),
                          Size(gemm::kBlockRows + 7, 50, 2)}) {
    ExpectExactProduct<float, TypeParam::value>(size, 0);
    ExpectExactProduct<double, TypeParam::value>(size, 0);
    ExpectExactProduct<float, TypeParam::value>(size, 3);
  }
}

TYPED_TEST(EveryWidth, FoldsEveryElementOnceAcrossTheEdgesOfRuns) {
  for (const uint64_t count : {0, 1, 63, 64, 65, 16384, 40001}) {
    const std::vector<float> values = SmallWholeNumbers<float>(count, 0);
    EXPECT_EQ(FoldStretch(TypeParam(), count, 0.0F, std::plus(), std::identity(), values.data()),
              std::accumulate(values.begin(), values.end(), 0.0));
  }
}

TEST(MapStretch, WritesJustItsElementsFromAnyAlignment) {
  const std::vector<float> in = SmallWholeNumbers<float>(100, 0);
  for (uint64_t start = 0; start < 17; ++start) {
    for (const uint64_t count : {0, 1, 15, 16, 83}) {
      std::vector<float> out(in.size(), 99);
      std::vector<float> expected = out;
      for (uint64_t i = 0; i < count; ++i) expected[start + i] = -in[i];
      MapStretch(Width<16>(), /*stream=*/true, count, &out[start], std::negate(), in.data());
      FinishStreaming();
      EXPECT_EQ(out, expected);
    }
  }
}

}  // namespace
}  // namespace fleetmark::kernels::cpu
