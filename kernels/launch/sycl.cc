#include "kernels/backends/sycl/launch.h"
#include "kernels/launch/launch.h"

namespace fleetmark::kernels::launch {
namespace {

Launcher PrepareLaunches(sycl_api::NoElement /*none*/, sycl_api::Queue& queue,
                         const Problem& problem) {
  const auto launch = [&queue, n = problem.size.n](const Buffers& buffers) {
    auto* counter = buffers[kCounter].as<uint32_t>();
    for (uint64_t i = 0; i < n; ++i) queue.single_task([=] { ++*counter; });
  };
  return {.launch = launch, .waits_on_host = true};
}

void RegisterSycl(Registry& registry) {
  sycl_api::AddVariant<sycl_api::NoElement>(registry, "launch", PrepareLaunches, "stream");
}

const Registrar kSycl(RegisterSycl);

}  // namespace
}  // namespace fleetmark::kernels::launch
