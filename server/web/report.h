// The page with its questions answered, so that it needs no server.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "server/web/views.h"

namespace fleetmark {

// As Reports.Render. The overviews are whole; details stop at a size that can still be mailed,
// those of the worst devices going in first.
absl::StatusOr<std::string> MakeReport(const ViewSources& sources,
                                       std::vector<std::string> selectors, absl::Time now);

}  // namespace fleetmark
