// Following a job to its end, which submit and watch share.
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "client/exit_code.h"
#include "client/interruption.h"
#include "client/session.h"

namespace fleetmark {

enum class OnInterrupt { kCancelJob, kLeaveJob };

// Writes each of the job's results once, however often the connection breaks, then a summary.
absl::StatusOr<ExitCode> FollowJob(Session& session, uint64_t job, Interruption& interruption,
                                   OnInterrupt on_interrupt);

}  // namespace fleetmark
