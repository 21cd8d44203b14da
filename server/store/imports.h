// The SQL of imports. An import is written in many small transactions, under a job that stays
// hidden until all of it is in.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "fleetmark/v1/jobs.pb.h"
#include "server/store/sqlite.h"
#include "server/store/store.h"

namespace fleetmark {

// Stores a hidden job and returns its id.
absl::StatusOr<std::uint64_t> BeginImport(Database& db, const v1::Job& job);

// Stores the job as it ended, and shows it with its results.
absl::Status FinishImport(Database& db, const v1::Job& job);

// Deletes every hidden job with its results, in small transactions. No import may be running.
absl::Status DiscardUnfinishedImports(Store& store);

absl::StatusOr<std::uint64_t> NewestResultId(Database& db);

// The job that holds the same measurement in a result up to `newest_id`, or 0 if none does.
absl::StatusOr<std::uint64_t> JobHoldingCopy(Database& db, const v1::Result& result,
                                             std::uint64_t newest_id);

// NOT_FOUND if there is no such job.
absl::StatusOr<v1::Job> SetJobExcluded(Database& db, std::uint64_t job, bool excluded);

}  // namespace fleetmark
