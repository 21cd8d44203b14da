#include "kernels/backends/sycl/fold.h"
#include "kernels/backends/sycl/launch.h"
#include "kernels/stream/stream.h"

namespace fleetmark::kernels::stream {
namespace {

const auto kPrepareDot = []<typename T>(T, sycl_api::Queue& queue, const Problem& problem) {
  return sycl_api::FoldLauncher<sycl::plus<T>, T>(queue, problem.size.n, [](const Buffers& set) {
    return [a = set[kA].as<T>(), b = set[kB].as<T>()](uint64_t i) { return a[i] * b[i]; };
  });
};

void RegisterSycl(Registry& registry) {
  sycl_api::AddElementwise<Fill>(registry, "fill");
  sycl_api::AddElementwise<Copy, kA>(registry, "copy");
  sycl_api::AddElementwise<Scale, kA>(registry, "scale");
  sycl_api::AddElementwise<Add, kA, kB>(registry, "add");
  sycl_api::AddElementwise<Triad, kA, kB>(registry, "triad");
  sycl_api::AddVariant<double, float>(registry, "dot", kPrepareDot);
}

const Registrar kSycl(RegisterSycl);

}  // namespace
}  // namespace fleetmark::kernels::stream
