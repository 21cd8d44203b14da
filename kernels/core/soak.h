// Sustained load, checked in rounds.
#pragma once

#include <functional>

#include "kernels/core/kernel.h"
#include "kernels/core/measure.h"
#include "kernels/core/sampler.h"
#include "kernels/core/sensors.h"

namespace fleetmark::kernels {

// Keeps the device busy for `seconds`, calling `verify` after every round of at most a second.
// Throws Wrong, saying when, at the first wrong round.
Soak RunSoak(Sampler& sampler, Monitor& monitor, const Work& work, double seconds,
             const std::function<void()>& verify);

}  // namespace fleetmark::kernels
