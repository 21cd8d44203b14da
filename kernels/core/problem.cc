#include "kernels/core/problem.h"

#include <array>
#include <cstddef>

namespace fleetmark::kernels {
namespace {

constexpr std::array<std::string_view, 7> kPrecisionNames = {"",     "f64", "f32", "tf32",
                                                             "bf16", "f16", "i32"};

}  // namespace

std::string_view NameOf(Precision precision) {
  return kPrecisionNames.at(static_cast<size_t>(precision));
}

std::optional<Precision> ParsePrecision(std::string_view name) {
  for (size_t i = 0; i < kPrecisionNames.size(); ++i) {
    if (kPrecisionNames[i] == name) return static_cast<Precision>(i);
  }
  return std::nullopt;
}

}  // namespace fleetmark::kernels
