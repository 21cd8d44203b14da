#include "kernels/backends/sycl/launch.h"
#include "kernels/batched/batched.h"

namespace fleetmark::kernels::batched {
namespace {

// A group for each entry.
template <bool kAccumulate>
const auto kLaunch =
    []<typename T>(T, sycl_api::Queue& queue, const Problem& problem, const Buffers& buffers) {
      T* const* out_table = buffers[kOutTable].as<T*>();
      const T* const* in_table = buffers[kInTable].as<const T*>();
      queue.parallel_for(sycl_api::Groups(problem.size.n), [=](sycl::nd_item<1> item) {
        T* __restrict out = out_table[item.get_group(0)] + item.get_local_id(0);
        const T* __restrict in = in_table[item.get_group(0)] + item.get_local_id(0);
#pragma unroll
        for (uint64_t i = 0; i < kBlock; i += sycl_api::kGroupSize) {
          out[i] = kAccumulate ? out[i] + in[i] : in[i];
        }
      });
    };

void RegisterSycl(Registry& registry) {
  sycl_api::AddLaunch<double, float>(registry, "batched_copy", kLaunch<false>);
  sycl_api::AddLaunch<double, float>(registry, "batched_accumulate", kLaunch<true>);
}

const Registrar kSycl(RegisterSycl);

}  // namespace
}  // namespace fleetmark::kernels::batched
