// The latest results of each device at each point, at a cost that follows the number of those pairs
// and not the length of their history.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/selector.h"
#include "fleetmark/v1/types.pb.h"
#include "server/store/sqlite.h"

namespace fleetmark {

// Where a selector's results can be.
struct SeriesScope {
  std::vector<std::string> devices;
  // In microseconds, both ends included.
  std::int64_t first_time = std::numeric_limits<std::int64_t>::min();
  std::int64_t last_time = std::numeric_limits<std::int64_t>::max();
};
absl::StatusOr<SeriesScope> ScopeOf(Database& db, const Selector& selector);

// What a visitor wants after a result.
enum class Onward { kOlder, kNextSeries };
using SeriesVisitor = std::function<Onward(const v1::Result&)>;

// Passes `visit` the matching results that are not excluded, without raw samples. A series (one
// device at one point) comes together and newest first, and ends after its newest hundred.
absl::Status VisitSeries(Database& db, const Selector& selector, const SeriesScope& scope,
                         const SeriesVisitor& visit);
// The same, over the selector's whole scope.
absl::Status VisitSeries(Database& db, const Selector& selector, const SeriesVisitor& visit);

// Each node's newest matching failure that names no device, such as that it shows too few.
absl::StatusOr<std::vector<v1::Result>> LatestNodeFailures(Database& db, const Selector& selector);

absl::StatusOr<std::set<std::string>> RetiredNodeNames(Database& db);

// Every driver version, and every tag, that a result has had.
absl::StatusOr<std::vector<std::string>> SeenDrivers(Database& db);
absl::StatusOr<std::vector<std::string>> SeenTags(Database& db);

}  // namespace fleetmark
