// hotspot: one step of heat flow on an n by n row-major grid. A neighbour past an edge is the cell
// itself.
#pragma once

#include "kernels/core/problem.h"

namespace fleetmark::kernels::hotspot {

enum ArrayIndex { kNext, kTemperature, kPower };

// The time step over the heat capacity, and the reciprocals of the three resistances. They do not
// depend on n, and kStep (2 kAcross + 2 kAlong + kOutward) < 1 keeps the step stable.
inline constexpr float kStep = 0.11F;
inline constexpr float kAcross = 1.1F;
inline constexpr float kAlong = 0.9F;
inline constexpr float kOutward = 0.05F;
inline constexpr float kAmbient = 80;

template <typename T>
FLEETMARK_ANYWHERE T Step(T here, T north, T south, T west, T east, T power) {
  return here +
         T(kStep) * (power + (north + south - T(2) * here) * T(kAcross) +
                     (east + west - T(2) * here) * T(kAlong) + (T(kAmbient) - here) * T(kOutward));
}

}  // namespace fleetmark::kernels::hotspot
