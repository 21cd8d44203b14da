#include <string>

#include "kernels/backends/opencl/fold.h"
#include "kernels/backends/opencl/variants.h"

namespace fleetmark::kernels::reduce {
namespace {

opencl::Folding FoldingOf(const std::string& kernel, Precision precision) {
  const bool whole = precision == Precision::kI32;
  if (kernel == "reduce_min") return {"b < a ? b : a", whole ? "INT_MAX" : "INFINITY"};
  if (kernel == "reduce_max") return {"b > a ? b : a", whole ? "INT_MIN" : "-INFINITY"};
  return opencl::SumIn(precision);
}

void RegisterOpenCl(Registry& registry) {
  for (const std::string kernel : {"reduce", "reduce_min", "reduce_max"}) {
    registry.Add(opencl::MakeVariant(
        kernel, "tuned", {Precision::kI32, Precision::kF32, Precision::kF64},
        [kernel](opencl::OpenClDevice& device, const Problem& problem) {
          return opencl::PrepareFold(device, problem, FoldingOf(kernel, problem.precision));
        }));
  }
}

const Registrar kOpenCl(RegisterOpenCl);

}  // namespace
}  // namespace fleetmark::kernels::reduce
