#include "kernels/backends/opencl/variants.h"
#include "kernels/batched/batched.h"

namespace fleetmark::kernels::batched {
namespace {

void RegisterOpenCl(Registry& registry) {
  for (const bool accumulate : {false, true}) {
    registry.Add(opencl::MakeVariant(
        accumulate ? "batched_accumulate" : "batched_copy", "tuned", opencl::Floats(),
        [accumulate](opencl::OpenClDevice& device, const Problem& problem) {
          const opencl::Entry run =
              device.Build("batched/opencl.cl", "move_blocks", problem.precision,
                           {{"BLOCK", kBlock}, {"ACCUMULATE", accumulate}});
          return [run, n = problem.size.n](const Buffers& buffers) {
            run(CeilDiv(n, 2), buffers[kOut], buffers[kIn], buffers[kOutTable], buffers[kInTable],
                n);
          };
        }));
  }
}

const Registrar kOpenCl(RegisterOpenCl);

}  // namespace
}  // namespace fleetmark::kernels::batched
