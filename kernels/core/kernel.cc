#include "kernels/core/kernel.h"

#include <utility>

#include "kernels/core/errors.h"

namespace fleetmark::kernels {

Array InputArray(std::string name, Element element, uint64_t count, Pattern pattern) {
  return {.name = std::move(name), .element = element, .count = count, .pattern = pattern};
}

Array OutputArray(std::string name, Element element, uint64_t count) {
  return {
      .name = std::move(name), .role = Array::Role::kOutput, .element = element, .count = count};
}

void RequireIndexFits32Bits(uint64_t count) {
  if (count > INT32_MAX) {
    throw Unsupported("the kernel's data holds 32-bit indexes, so its size ends at " +
                      std::to_string(INT32_MAX));
  }
}

std::vector<Size> Geometric(uint64_t first, uint64_t last, uint64_t factor) {
  std::vector<Size> sizes;
  for (uint64_t size = first; size <= last; size *= factor) sizes.emplace_back(size);
  return sizes;
}

}  // namespace fleetmark::kernels
