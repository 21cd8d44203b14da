#include "kernels/core/check.h"
#include "kernels/core/module.h"
#include "kernels/launch/launch.h"

namespace fleetmark::kernels::launch {
namespace {

Workload Make(const Problem& problem) {
  const uint64_t n = problem.size.n;
  Array counter = InputArray("the count of launches", Element::kI32, 1, Constant(0));
  counter.role = Array::Role::kInPlace;
  return {.arrays = {counter},
          .work = {.limit = Limit::kNone, .items = 1, .item_unit = "launches", .repeats = n},
          .expect = Immediately([n](const Output& output) {
            const auto wrapped = static_cast<int32_t>(output.launches() * n);
            ScalarCheck({static_cast<double>(wrapped), 0})(output);
          }),
          .cache_matters = false};
}

void Define(Registry& registry) {
  registry.Add(Kernel{.name = "launch",
                      .summary = "the time to launch a kernel that does next to nothing",
                      .size_unit = "launches",
                      .precisions = {Precision::kNone},
                      .default_sizes = {1000},
                      .selftest_sizes = {1, 31, 1031},
                      .scope = Kernel::Scope::kHost,
                      .make = Make});
}

const Registrar kDefinition(Define);

}  // namespace
}  // namespace fleetmark::kernels::launch
