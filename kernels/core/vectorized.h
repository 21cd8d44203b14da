// The host's check must keep up with a GPU's link, whatever processor the program was built on.
#pragma once

// Compiles a function for several vector widths, of which the loader picks one.
#if defined(__x86_64__) && defined(__GNUC__) && !defined(__clang__)
#define FLEETMARK_VECTORIZED \
  __attribute__((flatten, target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define FLEETMARK_VECTORIZED
#endif
