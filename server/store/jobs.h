// The `jobs` table, which also holds imports.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "fleetmark/v1/jobs.pb.h"
#include "server/store/sqlite.h"

namespace fleetmark {

// Stores a new job and returns its id.
absl::StatusOr<std::uint64_t> InsertJob(Database& db, const v1::Job& job);

// Stores how far a job has come. Leaves `excluded` as it is.
absl::Status UpdateJob(Database& db, const v1::Job& job);

// NOT_FOUND if there is none.
absl::StatusOr<v1::Job> GetJob(Database& db, std::uint64_t id);

// One page, newest first.
absl::StatusOr<v1::ListJobsResponse> ListJobs(Database& db, const v1::ListJobsRequest& request);

// Remembers the reply to a submit, so that its repetition gets the same job and notices.
absl::Status RememberSubmit(Database& db, const std::string& request_id,
                            const v1::SubmitResponse& response);
absl::StatusOr<std::optional<v1::SubmitResponse>> RecallSubmit(Database& db,
                                                               const std::string& request_id);

}  // namespace fleetmark
