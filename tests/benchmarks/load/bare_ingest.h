// The peer for the coordinator's ingest: SQLite and nothing else.
#pragma once

#include <cstdint>
#include <string>

#include "absl/time/time.h"

namespace fleetmark {

struct BareIngest {
  absl::Duration took;
  std::int64_t commits = 0;
};

// Times a loop of prepared inserts that writes one job's rows from the history at `source` into a
// new one at `copy`, with the same tables, indexes and flushing. It commits where benchd did.
BareIngest TimeBareIngest(const std::string& source, std::uint64_t job, const std::string& copy);

}  // namespace fleetmark
