// Reading a parser's answer in an expectation.
#pragma once

#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "gtest/gtest.h"

namespace fleetmark {

// The value. An error fails the test.
template <typename T>
T Accepted(absl::StatusOr<T> parsed) {
  EXPECT_TRUE(parsed.ok()) << parsed.status();
  return parsed.ok() ? *std::move(parsed) : T();
}

// The error's code and message, or "OK".
template <typename T>
std::string Refusal(const absl::StatusOr<T>& parsed) {
  return parsed.status().ToString();
}

}  // namespace fleetmark
