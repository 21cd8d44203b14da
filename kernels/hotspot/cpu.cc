#include <algorithm>

#include "kernels/backends/cpu/loops.h"
#include "kernels/backends/cpu/variants.h"
#include "kernels/hotspot/hotspot.h"

namespace fleetmark::kernels::hotspot {
namespace {

template <typename T>
void StepGrid(const cpu::Threads& threads, uint64_t n, const T* grid, const T* powers, T* next) {
  const bool stream = threads.Overflows(3 * n * n * sizeof(T));
  threads.Split(n, n * sizeof(T), [&](auto width, cpu::Share rows) {
    for (uint64_t row = rows.begin; row < rows.end; ++row) {
      const T* here = grid + row * n;
      const T* north = row > 0 ? here - n : here;
      const T* south = row + 1 < n ? here + n : here;
      const T* power = powers + row * n;
      T* out = next + row * n;
      const auto step_edge = [&](uint64_t i) {
        out[i] = Step(here[i], north[i], south[i], here[i > 0 ? i - 1 : i],
                      here[std::min(i + 1, n - 1)], power[i]);
      };
      step_edge(0);
      if (n > 2) {
        cpu::MapStretch(
            width, stream, n - 2, out + 1, [](auto... cell) { return Step(cell...); }, here + 1,
            north + 1, south + 1, here, here + 2, power + 1);
      }
      step_edge(n - 1);
    }
    cpu::FinishStreaming();
  });
}

void RegisterCpu(Registry& registry) {
  cpu::AddThreaded<float, double>(
      registry, "hotspot",
      []<typename T>(T, const cpu::Threads& threads, uint64_t n, const Buffers& buffers) {
        StepGrid(threads, n, buffers[kTemperature].as<T>(), buffers[kPower].as<T>(),
                 buffers[kNext].as<T>());
      });
}

const Registrar kCpu(RegisterCpu);

}  // namespace
}  // namespace fleetmark::kernels::hotspot
