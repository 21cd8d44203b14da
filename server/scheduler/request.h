// The checks on a request that need no knowledge of the fleet.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "fleetmark/v1/jobs.pb.h"

namespace fleetmark {

using NameList = google::protobuf::RepeatedPtrField<std::string>;

// Returns the request with its names in lower case, its lists free of repeats and its defaults
// filled in. The rest of the scheduler takes only such requests.
absl::StatusOr<v1::SubmitRequest> NormalizeRequest(v1::SubmitRequest request);

// Whether the list is the one word "all", and whether it names particular things.
inline bool IsAll(const NameList& list) { return list.size() == 1 && list[0] == "all"; }
inline bool IsNamed(const NameList& list) { return !list.empty() && !IsAll(list); }
bool Lists(const NameList& list, const std::string& name);

// How long an absent node may take to appear.
absl::Duration WaitOf(const v1::SubmitRequest& request);

// `status`, starting with where the set came from.
absl::Status AboutSet(const v1::PointSet& set, const absl::Status& status);

// "sgemm on gpu[01-04]".
std::string SummarizeRequest(const v1::SubmitRequest& request, const std::string& nodes);

}  // namespace fleetmark
