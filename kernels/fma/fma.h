// fma: each of the device's lanes runs kChains chains of x = fma(x, kFactor, kAddend), n times, in
// registers. Chain c of lane l starts at start[c * kPeriod + l % kPeriod], and out[l] is the sum of
// the lane's chains, added from first to last. The check is bit for bit, so each step must be
// fused.
#pragma once

namespace fleetmark::kernels::fma {

enum ArrayIndex { kOut, kStart };

inline constexpr int kChains = 8;
// Lanes repeat, so that the host can afford to redo every step.
inline constexpr int kPeriod = 64;
// So close to 1 that a chain takes millions of steps to forget how many it has taken.
inline constexpr float kFactor = 1 - 0x3p-24F;
inline constexpr float kAddend = 0.618034F;

}  // namespace fleetmark::kernels::fma
