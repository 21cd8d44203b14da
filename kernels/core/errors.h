// Exceptions that end a point with a particular verdict. Any other exception makes it `failed`.
#pragma once

#include <stdexcept>

namespace fleetmark::kernels {

// The output failed its check.
class Wrong : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The device is busy, or too small for the point.
class Skipped : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// This device or build cannot run the point.
class Unsupported : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace fleetmark::kernels
