// The STREAM set, a dot product and a constant fill. Array 0 is the output; the inputs follow in
// the order of the formula's arguments.
#pragma once

#include "kernels/core/problem.h"

namespace fleetmark::kernels::stream {

// For dot, the output is one element.
enum ArrayIndex { kOut, kA, kB };

// Exact in f32, so that both precisions use the same number.
inline constexpr float kScalar = 0.4142135F;

struct Fill {
  template <typename T>
  FLEETMARK_ANYWHERE T operator()() const {
    return T(kScalar);
  }
};

struct Copy {
  template <typename T>
  FLEETMARK_ANYWHERE T operator()(T a) const {
    return a;
  }
};

struct Scale {
  template <typename T>
  FLEETMARK_ANYWHERE T operator()(T a) const {
    return T(kScalar) * a;
  }
};

struct Add {
  template <typename T>
  FLEETMARK_ANYWHERE T operator()(T a, T b) const {
    return a + b;
  }
};

struct Triad {
  template <typename T>
  FLEETMARK_ANYWHERE T operator()(T a, T b) const {
    return a + T(kScalar) * b;
  }
};

}  // namespace fleetmark::kernels::stream
