// The latest results of each device at each point, at a cost that follows the number of those pairs
// and not the length of their history.
#ifndef FLEETMARK_SERVER_STORE_SERIES_H_
#define FLEETMARK_SERVER_STORE_SERIES_H_

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "common/selector.h"
#include "fleetmark/v1/types.pb.h"
#include "server/store/sqlite.h"

namespace fleetmark {

// What a visitor wants after a result.
enum class Onward { kOlder, kNextSeries, kStop };

// Passes `visit` the matching results that are not excluded, without raw samples. A series (one
// device at one point) comes together and newest first, and ends after its newest hundred.
absl::Status VisitSeries(Database& db, const Selector& selector,
                         const std::function<Onward(const v1::Result&)>& visit);

absl::StatusOr<std::set<std::string>> RetiredNodeNames(Database& db);

// Every driver version, and every tag, that a result has had.
absl::StatusOr<std::vector<std::string>> SeenDrivers(Database& db);
absl::StatusOr<std::vector<std::string>> SeenTags(Database& db);

}  // namespace fleetmark

#endif  // FLEETMARK_SERVER_STORE_SERIES_H_
