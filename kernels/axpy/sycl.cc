#include "kernels/axpy/axpy.h"
#include "kernels/backends/sycl/launch.h"

namespace fleetmark::kernels::axpy {
namespace {

void RegisterSycl(Registry& registry) {
  sycl_api::AddElementwise<Formula, kY, kX>(registry, "axpy");
}

const Registrar kSycl(RegisterSycl);

}  // namespace
}  // namespace fleetmark::kernels::axpy
