#include "kernels/backends/cpu/variants.h"
#include "kernels/jacobi/jacobi.h"

namespace fleetmark::kernels::jacobi {
namespace {

template <typename T>
void SweepRows(cpu::Share rows, uint64_t pitch, const T* values, const int32_t* columns, const T* b,
               const T* x, T* next) {
  for (uint64_t row = rows.begin; row < rows.end; ++row) {
    next[row] = SweepRow(row, pitch, values, columns, b, x);
  }
}

void RegisterCpu(Registry& registry) {
  cpu::AddThreaded<double, float>(
      registry, "jacobi",
      []<typename T>(T, const cpu::Threads& threads, uint64_t n, const Buffers& buffers) {
        threads.Split(n, sizeof(T), [&](auto, cpu::Share rows) {
          SweepRows(rows, Pitch(n), buffers[kValues].as<T>(), buffers[kColumns].as<int32_t>(),
                    buffers[kB].as<T>(), buffers[kX].as<T>(), buffers[kNext].as<T>());
        });
      });
}

const Registrar kCpu(RegisterCpu);

}  // namespace
}  // namespace fleetmark::kernels::jacobi
