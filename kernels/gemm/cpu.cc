#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "kernels/backends/cpu/openblas.h"
#include "kernels/backends/cpu/pages.h"
#include "kernels/backends/cpu/variants.h"
#include "kernels/gemm/cpu_blocks.h"
#include "kernels/gemm/gemm.h"

namespace fleetmark::kernels::gemm {
namespace {

// Each thread owns one rectangle of C and packs its own operands, so none ever waits for another.
template <typename T>
class TunedProduct {
 public:
  TunedProduct(const cpu::Threads& threads, Size size) : threads_(threads), size_(size) {
    ChooseGrid();
    const uint64_t l2_bytes = std::max<int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE), 256 << 10);
    block_columns_ = l2_bytes / 2 / (kBlockDepth * kColumnStepBytes) * kColumnStep;
    for (int member = 0; member < down_ * across_; ++member) {
      memory_.push_back(cpu::MapPages((kPackedA + kBlockDepth * block_columns_) * sizeof(T)));
    }
  }

  void operator()(const Buffers& buffers) const {
    threads_.Run(down_ * across_, [&](auto width, int member) {
      const cpu::Share rows = cpu::ShareOf(size_.m, kRowStep, member / across_, down_);
      const cpu::Share columns = cpu::ShareOf(size_.n, kColumnStep, member % across_, across_);
      T* packed = static_cast<T*>(memory_[member].get());
      BlockedProduct<T, width>::Run(
          {.rows = rows.end - rows.begin,
           .columns = columns.end - columns.begin,
           .depth = size_.k,
           .stride = size_.n,
           .alpha = kAlpha,
           .beta = kBeta,
           .a = buffers[kA].as<T>() + rows.begin * size_.k,
           .b = buffers[kB].as<T>() + columns.begin,
           .c = buffers[kC].as<T>() + rows.begin * size_.n + columns.begin},
          {.a = packed, .b = packed + kPackedA, .block_columns = block_columns_});
    });
  }

 private:
  static constexpr uint64_t kColumnStep = kColumnStepBytes / sizeof(T);
  static constexpr uint64_t kPackedA = kBlockRows * kPackedStride<T>;

  // The grid whose largest rectangle is done soonest.
  void ChooseGrid() {
    // Packing an element takes about as long as this many multiply-adds.
    constexpr uint64_t kPackingCost = 32;
    constexpr uint64_t kLeastWork = 1 << 17;
    const int members = static_cast<int>(
        std::clamp<uint64_t>(Times(size_.m * size_.n, size_.k) / kLeastWork, 1, threads_.size()));
    uint64_t least = UINT64_MAX;
    for (int down = members; down >= 1; --down) {
      const uint64_t rows = cpu::ShareOf(size_.m, kRowStep, 0, down).end;
      const uint64_t columns = cpu::ShareOf(size_.n, kColumnStep, 0, members / down).end;
      const uint64_t cost = (rows + kPackingCost) * (columns + kPackingCost);
      if (cost >= least) continue;
      least = cost;
      down_ = down;
      across_ = members / down;
    }
  }

  cpu::Threads threads_;
  Size size_;
  int down_ = 1;
  int across_ = 1;
  uint64_t block_columns_ = 0;
  std::vector<std::shared_ptr<void>> memory_;
};

template <typename T>
void NaiveProduct(const cpu::Threads& threads, Size size, const T* a, const T* b, T* c) {
  threads.Split(size.m, size.n * size.k * sizeof(T), [&](auto, cpu::Share rows) {
    for (uint64_t row = rows.begin; row < rows.end; ++row) {
      for (uint64_t column = 0; column < size.n; ++column) {
        T sum = 0;
        for (uint64_t i = 0; i < size.k; ++i) sum += a[row * size.k + i] * b[i * size.n + column];
        c[row * size.n + column] = kAlpha * sum;
      }
    }
  });
}

void RegisterCpu(Registry& registry) {
  cpu::AddOpenBlas(
      registry, "gemm",
      []<typename T>(T, const cpu::OpenBlas& blas, const Problem& problem, const Buffers& buffers) {
        blas.Gemm<T>(problem.size, kAlpha, buffers[kA].as<T>(), buffers[kB].as<T>(), kBeta,
                     buffers[kC].as<T>());
      });
  cpu::AddPrepared<float, double>(
      registry, "gemm", []<typename T>(T, const cpu::Threads& threads, const Problem& problem) {
        return TunedProduct<T>(threads, problem.size);
      });
  registry.Add(cpu::TypedVariant<float, double>(
      "gemm", "naive", []<typename T>(T, cpu::CpuDevice& device, const Problem& problem) {
        return Launcher{[threads = device.AllThreads(), problem](const Buffers& buffers) {
          NaiveProduct(threads, problem.size, buffers[kA].as<T>(), buffers[kB].as<T>(),
                       buffers[kC].as<T>());
        }};
      }));
}

const Registrar kCpu(RegisterCpu);

}  // namespace
}  // namespace fleetmark::kernels::gemm
