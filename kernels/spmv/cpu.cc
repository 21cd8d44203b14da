#include "kernels/backends/cpu/loops.h"
#include "kernels/backends/cpu/variants.h"
#include "kernels/spmv/spmv.h"

namespace fleetmark::kernels::spmv {
namespace {

template <typename T>
void MultiplyRows(cpu::Share rows, const uint64_t* offsets, const int32_t* columns, const T* values,
                  const T* x, T* y) {
  for (uint64_t row = rows.begin; row < rows.end; ++row) {
    const uint64_t end = offsets[row + 1];
    uint64_t entry = offsets[row];
    // Several sums, so that each addition need not wait for the last.
    T sums[4] = {};
    for (; entry + 4 <= end; entry += 4) {
      cpu::PrefetchAhead(values + entry);
      cpu::PrefetchAhead(columns + entry);
      for (int j = 0; j < 4; ++j) sums[j] += values[entry + j] * x[columns[entry + j]];
    }
    for (; entry < end; ++entry) sums[0] += values[entry] * x[columns[entry]];
    y[row] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }
}

void RegisterCpu(Registry& registry) {
  cpu::AddThreaded<double, float>(
      registry, "spmv",
      []<typename T>(T, const cpu::Threads& threads, uint64_t n, const Buffers& buffers) {
        threads.Split(n, kMeanRowLength * sizeof(T), [&](auto, cpu::Share rows) {
          MultiplyRows(rows, buffers[kOffsets].as<uint64_t>(), buffers[kColumns].as<int32_t>(),
                       buffers[kValues].as<T>(), buffers[kX].as<T>(), buffers[kY].as<T>());
        });
      });
}

const Registrar kCpu(RegisterCpu);

}  // namespace
}  // namespace fleetmark::kernels::spmv
