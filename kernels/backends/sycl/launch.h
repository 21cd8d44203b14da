// What the SYCL variants share: registration, and the shapes of a launch.
#pragma once

#include <cstdint>
#include <string>
#include <sycl/sycl.hpp>
#include <type_traits>

#include "kernels/backends/sycl/queue.h"
#include "kernels/core/module.h"

namespace fleetmark::kernels::sycl_api {

inline constexpr uint64_t kGroupSize = 256;

// Stands for the element type of a kernel without a precision.
struct NoElement {};

template <typename T>
inline constexpr Precision kPrecisionOf = std::is_same_v<T, double>  ? Precision::kF64
                                          : std::is_same_v<T, float> ? Precision::kF32
                                          : std::is_integral_v<T>    ? Precision::kI32
                                                                     : Precision::kNone;

// Adds a variant in each of the types. `prepare(T{}, queue, problem)` returns its Launcher.
template <typename... Types, typename Prepare>
void AddVariant(Registry& registry, const std::string& kernel, Prepare prepare,
                const std::string& name = "tuned") {
  const auto typed = [prepare](Device& device, const Problem& problem, const Buffers&) {
    auto& queue = static_cast<Queue&>(*static_cast<sycl::queue*>(device.queue()));
    Launcher launcher;
    const auto try_type = [&](auto zero) {
      if (problem.precision == kPrecisionOf<decltype(zero)>)
        launcher = prepare(zero, queue, problem);
    };
    (try_type(Types{}), ...);
    return launcher;
  };
  registry.Add(Variant{kernel, name, {kPrecisionOf<Types>...}, typed});
}

// The same, for a variant with nothing to prepare: `launch(T{}, queue, problem, buffers)`.
template <typename... Types, typename Launch>
void AddLaunch(Registry& registry, const std::string& kernel, Launch launch,
               const std::string& name = "tuned") {
  const auto prepare = [launch](auto zero, Queue& queue, const Problem& problem) {
    return Launcher{[=, &queue](const Buffers& buffers) { launch(zero, queue, problem, buffers); }};
  };
  AddVariant<Types...>(registry, kernel, prepare, name);
}

inline sycl::nd_range<1> Groups(uint64_t count) { return {count * kGroupSize, kGroupSize}; }

// Runs `body(i)` for each i below n.
template <typename Body>
void ForEach(Queue& queue, uint64_t n, Body body) {
  queue.parallel_for(Groups(CeilDiv(n, kGroupSize)), [=](sycl::nd_item<1> item) {
    if (const uint64_t i = item.get_global_id(0); i < n) body(i);
  });
}

// The same for a CPU, where `body` is a loop: groups of one keep the runtime from vectorising
// across work-items, which would turn each one's consecutive reads into gathers.
template <typename Body>
void ForEachAlone(Queue& queue, uint64_t n, Body body) {
  queue.parallel_for(sycl::nd_range<1>(n, 1),
                     [=](sycl::nd_item<1> item) { body(item.get_global_id(0)); });
}

// Runs `body(item, local)` in each group, which shares `kLocal` elements of local memory.
template <typename T, size_t kLocal, typename Body>
void ForGroups(Queue& queue, uint64_t groups, Body body) {
  queue.submit([&](sycl::handler& handler) {
    const sycl::local_accessor<T> local(kLocal, handler);
    handler.parallel_for(Groups(groups), [=](sycl::nd_item<1> item) { body(item, local); });
  });
}

// Sets array 0 to `formula` of the listed arrays' elements.
template <typename Formula, int... kInputs>
void AddElementwise(Registry& registry, const std::string& kernel) {
  const auto launch = []<typename T>(T, Queue& queue, const Problem& problem,
                                     const Buffers& buffers) {
    [&](T* out, const auto*... in) {
      ForEach(queue, problem.size.n,
              [=](uint64_t i) { out[i] = Formula().template operator()<T>(in[i]...); });
    }(buffers[0].as<T>(), buffers[kInputs].template as<T>()...);
  };
  AddLaunch<double, float>(registry, kernel, launch);
}

template <typename T>
using DeviceAtomic = sycl::atomic_ref<T, sycl::memory_order::relaxed, sycl::memory_scope::device,
                                      sycl::access::address_space::global_space>;

}  // namespace fleetmark::kernels::sycl_api
