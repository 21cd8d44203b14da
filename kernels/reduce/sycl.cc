#include <string>

#include "kernels/backends/sycl/fold.h"
#include "kernels/backends/sycl/launch.h"
#include "kernels/reduce/reduce.h"

namespace fleetmark::kernels::reduce {
namespace {

template <template <typename> typename Op, typename Integer>
void AddReduction(Registry& registry, const std::string& kernel) {
  const auto prepare = []<typename T>(T, sycl_api::Queue& queue, const Problem& problem) {
    return sycl_api::FoldLauncher<Op<T>, T>(queue, problem.size.n, [](const Buffers& buffers) {
      return sycl_api::ElementAt<T>{buffers[kIn].as<T>()};
    });
  };
  sycl_api::AddVariant<Integer, float, double>(registry, kernel, prepare);
}

void RegisterSycl(Registry& registry) {
  // Unsigned, so that the sum may wrap.
  AddReduction<sycl::plus, uint32_t>(registry, "reduce");
  AddReduction<sycl::minimum, int32_t>(registry, "reduce_min");
  AddReduction<sycl::maximum, int32_t>(registry, "reduce_max");
}

const Registrar kSycl(RegisterSycl);

}  // namespace
}  // namespace fleetmark::kernels::reduce
