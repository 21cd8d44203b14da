#include "kernels/backends/sycl/launch.h"
#include "kernels/vector_add/vector_add.h"

namespace fleetmark::kernels::vector_add {
namespace {

void LaunchWithCopies(float /*zero*/, sycl_api::Queue& queue, const Problem& problem,
                      const Buffers& buffers) {
  const uint64_t n = problem.size.n;
  auto* a = buffers[kDeviceA].as<float>();
  auto* b = buffers[kDeviceB].as<float>();
  auto* c = buffers[kDeviceC].as<float>();
  queue.copy(buffers[kA].as<float>(), a, n);
  queue.copy(buffers[kB].as<float>(), b, n);
  sycl_api::ForEach(queue, n, [=](uint64_t i) { c[i] = a[i] + b[i]; });
  queue.copy(c, buffers[kC].as<float>(), n);
}

void RegisterSycl(Registry& registry) {
  sycl_api::AddLaunch<float>(registry, "vector_add", LaunchWithCopies, "explicit");
}

const Registrar kSycl(RegisterSycl);

}  // namespace
}  // namespace fleetmark::kernels::vector_add
