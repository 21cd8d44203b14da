// axpy: y = alpha x + y, in place.
#pragma once

#include "kernels/core/problem.h"

namespace fleetmark::kernels::axpy {

enum ArrayIndex { kY, kX };

// Exact in f32, so that both precisions and every library use the same number.
inline constexpr float kAlpha = 0.7390851F;

struct Formula {
  template <typename T>
  FLEETMARK_ANYWHERE T operator()(T y, T x) const {
    return T(kAlpha) * x + y;
  }
};

}  // namespace fleetmark::kernels::axpy
