// Jobs in a few words.
#pragma once

#include <string>

#include "absl/time/time.h"
#include "fleetmark/v1/jobs.pb.h"

namespace fleetmark {

// "118 ok (2 below floor), 1 wrong". Empty before the first result.
std::string DescribeTallies(const v1::Job& job);

// How long ago, in one unit: "40s", "12m", "3h", "9d".
std::string DescribeAge(absl::Time time);

}  // namespace fleetmark
