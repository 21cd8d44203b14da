// Turns a kernel's code into the CPU's variants.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

#include "kernels/backends/cpu/cpu_device.h"
#include "kernels/backends/cpu/threads.h"
#include "kernels/core/module.h"

namespace fleetmark::kernels::cpu {

// Signed and unsigned integers alike are i32, and bytes have no precision.
template <typename T>
inline constexpr Precision kPrecisionOf = std::is_same_v<T, double>  ? Precision::kF64
                                          : std::is_same_v<T, float> ? Precision::kF32
                                          : sizeof(T) == 4           ? Precision::kI32
                                                                     : Precision::kNone;

// A variant in the precisions of the given types. `prepare(zero, device, problem)` gets a zero of
// the point's type and returns its Launcher.
template <typename... Types, typename Prepare>
Variant TypedVariant(std::string kernel, std::string name, Prepare prepare) {
  const auto prepare_typed = [prepare](Device& device, const Problem& problem, const Buffers&) {
    Launcher launcher;
    const auto try_type = [&]<typename T>(T zero) {
      if (problem.precision != kPrecisionOf<T>) return;
      launcher = prepare(zero, static_cast<CpuDevice&>(device), problem);
    };
    (try_type(Types{}), ...);
    return launcher;
  };
  return {std::move(kernel), std::move(name), {kPrecisionOf<Types>...}, prepare_typed};
}

template <typename... Types>
Variant AbsentVariant(std::string kernel, std::string name, const std::string& library) {
  return {.kernel = std::move(kernel),
          .name = std::move(name),
          .precisions = {kPrecisionOf<Types>...},
          .unavailable = library + " was absent when the cpu module was built"};
}

// Adds `tuned`, and `serial`, which is the same code on one thread. `prepare(zero, threads,
// problem)` returns the launch.
template <typename... Types, typename Prepare>
void AddPrepared(Registry& registry, const std::string& kernel, Prepare prepare) {
  for (const bool serial : {false, true}) {
    registry.Add(TypedVariant<Types...>(
        kernel, serial ? "serial" : "tuned",
        [=](auto zero, CpuDevice& device, const Problem& problem) {
          const Threads threads = serial ? device.OneThread() : device.AllThreads();
          return Launcher{
              .launch = prepare(zero, threads, problem),
              .math_mode =
                  std::to_string(8 * VectorBytes()) + "-bit vectors, " +
                  (threads.size() == 1 ? "1 thread" : std::to_string(threads.size()) + " threads")};
        }));
  }
}

// The same, for a kernel with nothing to prepare: `run(zero, threads, n, buffers)`.
template <typename... Types, typename Run>
void AddThreaded(Registry& registry, const std::string& kernel, Run run) {
  AddPrepared<Types...>(
      registry, kernel, [run](auto zero, Threads threads, const Problem& problem) {
        return [=](const Buffers& buffers) { run(zero, threads, problem.size.n, buffers); };
      });
}

}  // namespace fleetmark::kernels::cpu
