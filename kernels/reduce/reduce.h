// reduce, reduce_min and reduce_max: one value from an array.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "kernels/core/problem.h"

namespace fleetmark::kernels::reduce {

// The result is one element of the input's type.
enum ArrayIndex { kResult, kIn };

struct Sum {
  template <typename T>
  static constexpr T kIdentity = 0;

  template <typename T>
  FLEETMARK_ANYWHERE T operator()(T a, T b) const {
    if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(static_cast<uint32_t>(a) + static_cast<uint32_t>(b));
    } else {
      return a + b;
    }
  }
};

struct Min {
  template <typename T>
  static constexpr T kIdentity = std::numeric_limits<T>::max();

  template <typename T>
  FLEETMARK_ANYWHERE T operator()(T a, T b) const {
    return b < a ? b : a;
  }
};

struct Max {
  template <typename T>
  static constexpr T kIdentity = std::numeric_limits<T>::lowest();

  template <typename T>
  FLEETMARK_ANYWHERE T operator()(T a, T b) const {
    return b > a ? b : a;
  }
};

}  // namespace fleetmark::kernels::reduce
