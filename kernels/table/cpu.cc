#include <algorithm>
#include <array>

#include "kernels/backends/cpu/loops.h"
#include "kernels/backends/cpu/stl.h"
#include "kernels/backends/cpu/variants.h"
#include "kernels/table/table.h"

namespace fleetmark::kernels::table {
namespace {

// Whole rows and whole vectors at every width. Shares begin at multiples of it.
constexpr uint64_t kGroup = 4 * kColumns;

// out[i] = the line of i's column at `next(i, i % kGroup)`, for the share's rows.
template <typename T, int kBytes, typename Next>
void WriteRows(cpu::Width<kBytes> width, bool stream, cpu::Share rows, T* out,
               Line<T> (*line_of)(uint64_t), Next next) {
  T slopes[kGroup];
  T offsets[kGroup];
  for (uint64_t j = 0; j < kGroup; ++j) {
    slopes[j] = line_of(j % kColumns).slope;
    offsets[j] = line_of(j % kColumns).offset;
  }
  const uint64_t end = rows.end * kColumns;
  uint64_t i = rows.begin * kColumns;
  for (; i + kGroup <= end; i += kGroup) {
    T group[kGroup];
    for (uint64_t j = 0; j < kGroup; ++j) group[j] = slopes[j] * next(i + j, j) + offsets[j];
    cpu::WriteVectors(width, stream, out + i, group);
  }
  for (uint64_t j = 0; i + j < end; ++j) out[i + j] = slopes[j] * next(i + j, j) + offsets[j];
  cpu::FinishStreaming();
}

// Each place in a group has its own copy of the stream, which leaps a whole group at a time.
template <typename T>
void GenerateRows(const cpu::Threads& threads, uint64_t n, uint64_t seed, T* out) {
  const bool stream = threads.Overflows(n * kColumns * sizeof(T));
  threads.Split(n, kColumns * sizeof(T), [&](auto width, cpu::Share rows) {
    constexpr Leap kOverOne = LeapOver(1);
    constexpr Leap kOverGroup = LeapOver(kGroup);
    uint64_t states[kGroup] = {StateAt(seed, rows.begin * kColumns)};
    for (uint64_t j = 1; j < kGroup; ++j) states[j] = kOverOne(states[j - 1]);
    WriteRows(width, stream, rows, out, GenerateLine<T>, [&](uint64_t, uint64_t j) {
      const uint64_t state = states[j];
      states[j] = kOverGroup(state);
      return static_cast<T>(Draw(state));
    });
  });
}

void RegisterCpu(Registry& registry) {
  cpu::AddPrepared<float, double>(
      registry, "generate_table",
      []<typename T>(T, const cpu::Threads& threads, const Problem& problem) {
        return [=](const Buffers& buffers) {
          GenerateRows(threads, problem.size.n, problem.seed, buffers[kOut].as<T>());
        };
      });
  cpu::AddThreaded<float, double>(
      registry, "scale_table",
      []<typename T>(T, const cpu::Threads& threads, uint64_t n, const Buffers& buffers) {
        const bool stream = threads.Overflows(2 * buffers[kIn].bytes);
        threads.Split(n, kColumns * sizeof(T), [&](auto width, cpu::Share rows) {
          WriteRows(width, stream, rows, buffers[kOut].as<T>(), ScaleLine<T>,
                    [in = buffers[kIn].as<T>()](uint64_t i, uint64_t) { return in[i]; });
        });
      });
  cpu::AddStl<float, double>(
      registry, "scale_table", []<typename T>(T, uint64_t n, const Buffers& buffers) {
        using Row = std::array<T, kColumns>;
        const Row* in = buffers[kIn].as<Row>();
        std::transform(cpu::kParallel, in, in + n, buffers[kOut].as<Row>(), [](Row row) {
          for (uint64_t column = 0; column < kColumns; ++column)
            row[column] = ScaleLine<T>(column)(row[column]);
          return row;
        });
      });
}

const Registrar kCpu(RegisterCpu);

}  // namespace
}  // namespace fleetmark::kernels::table
