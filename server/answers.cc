#include "server/answers.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "common/hostlist.h"
#include "common/names.h"
#include "common/status_macros.h"
#include "common/text.h"
#include "fmt/format.h"
#include "server/analysis/changes.h"
#include "server/analysis/compare.h"
#include "server/analysis/figures.h"
#include "server/analysis/outliers.h"
#include "server/store/selector_sql.h"
#include "server/store/series.h"

namespace fleetmark {
namespace {

absl::StatusOr<Selector> AnalysisSelector(Database& db, const std::string& text, absl::Time now) {
  ASSIGN_OR_RETURN(Selector selector, ParseSelectorIn(db, text, now));
  if (selector.modes.empty()) selector.modes = {v1::MODE_COLD};
  return selector;
}

absl::StatusOr<Snapshot> LoadSnapshot(Database& db, const Selector& selector,
                                      std::size_t runs = kLatestRuns) {
  Snapshot snapshot(runs);
  RETURN_IF_ERROR(VisitSeries(db, selector, [&](const v1::Result& result) {
    return snapshot.Add(result) ? Onward::kOlder : Onward::kNextSeries;
  }));
  return snapshot;
}

// Unless the selector names a mode, speeds are cold, but a fault in any mode counts.
absl::StatusOr<Snapshot> LoadEvidence(Database& db, const Selector& selector, std::size_t runs) {
  ASSIGN_OR_RETURN(Snapshot snapshot, LoadSnapshot(db, selector, runs));
  if (selector.modes.empty()) snapshot.KeepOnlyColdSpeeds();
  return snapshot;
}

// What a selector could have named, short enough for a status.
absl::StatusOr<std::string> DescribeHistory(Database& db) {
  std::map<std::string, std::set<std::string>> values;
  RETURN_IF_ERROR(VisitSeries(db, {}, [&](const v1::Result& result) {
    if (!HasSpeed(result.outcome().verdict())) return Onward::kOlder;
    values["node"].insert(result.node());
    values["model"].insert(result.device().model());
    values["backend"].insert(result.point().backend());
    values["kernel"].insert(result.point().kernel());
    values["variant"].insert(result.point().variant());
    values["precision"].insert(result.point().precision());
    values["mode"].insert(ModeName(result.point().mode()));
    return Onward::kNextSeries;
  }));
  if (values.empty()) return "the history has no speed yet; submit a job or import a file";
  ASSIGN_OR_RETURN(const std::vector<std::string> drivers, SeenDrivers(db));
  ASSIGN_OR_RETURN(const std::vector<std::string> tags, SeenTags(db));
  values["driver"] = {drivers.begin(), drivers.end()};
  values["tag"] = {tags.begin(), tags.end()};
  values["node"] = {FoldHostlist({values["node"].begin(), values["node"].end()})};

  std::vector<std::string> terms;
  for (const std::string key :
       {"model", "node", "backend", "kernel", "variant", "precision", "mode", "driver", "tag"}) {
    values[key].erase("");
    if (values[key].empty()) continue;
    const std::string list = absl::StrJoin(values[key], ", ");
    terms.push_back(key + "=" + ValidUtf8(list, key == "model" ? 500 : 200));
  }
  return "the history has " + absl::StrJoin(terms, "; ");
}

absl::StatusOr<std::string> DescribeNoMatch(Database& db, const std::string& selector) {
  ASSIGN_OR_RETURN(const std::string history, DescribeHistory(db));
  if (Trimmed(selector).empty()) return "no result has a speed in mode cold; " + history;
  return fmt::format("no result with a speed matches {}{}; {}", Quoted(selector),
                     absl::StrContains(Lowered(selector), "mode=") ? "" : " in mode cold", history);
}

absl::Status RefuseNoMatch(Database& db, const std::string& selector) {
  ASSIGN_OR_RETURN(const std::string message, DescribeNoMatch(db, selector));
  return absl::InvalidArgumentError(message);
}

absl::StatusOr<Snapshot> LoadComparedSide(Database& db, const std::string& text, absl::Time now) {
  ASSIGN_OR_RETURN(const Selector selector, AnalysisSelector(db, text, now));
  ASSIGN_OR_RETURN(Snapshot side, LoadSnapshot(db, selector));
  if (!side.HasSpeeds()) return RefuseNoMatch(db, text);
  RETURN_IF_ERROR(NarrowToOneModel(side, selector.models, text));
  return side;
}

absl::StatusOr<Snapshot> LoadChangedSide(Database& db, const std::string& text, absl::Time now) {
  ASSIGN_OR_RETURN(const Selector selector, ParseSelectorIn(db, text, now));
  ASSIGN_OR_RETURN(Snapshot side, LoadEvidence(db, selector, kLatestRuns));
  if (std::ranges::all_of(side.series(), &Series::IsBlank)) return RefuseNoMatch(db, text);
  ASSIGN_OR_RETURN(const std::set<std::string> retired, RetiredNodeNames(db));
  side.DropDevices([&](const SeenDevice& seen) { return retired.contains(seen.node); });
  return side;
}

}  // namespace

absl::StatusOr<v1::CompareResponse> AnswerCompare(Store& store, const v1::CompareRequest& request,
                                                  absl::Time now) {
  Snapshot a;
  Snapshot b;
  RETURN_IF_ERROR(store.Read([&](Database& db) -> absl::Status {
    ASSIGN_OR_RETURN(a, LoadComparedSide(db, request.a(), now));
    ASSIGN_OR_RETURN(b, LoadComparedSide(db, request.b(), now));
    return absl::OkStatus();
  }));
  return Compare(a, b);
}

absl::StatusOr<v1::FindOutliersResponse> AnswerOutliers(Store& store,
                                                        const v1::FindOutliersRequest& request,
                                                        absl::Time now) {
  v1::FindOutliersResponse response;
  RETURN_IF_ERROR(store.Read([&](Database& db) -> absl::Status {
    ASSIGN_OR_RETURN(const Selector whom, ParseSelectorIn(db, request.selector(), now));
    Selector peers = whom;
    peers.nodes = peers.devices = {};
    peers.device_indexes = {};
    ASSIGN_OR_RETURN(Snapshot fleet, LoadEvidence(db, peers, 1));
    ASSIGN_OR_RETURN(const std::set<std::string> retired, RetiredNodeNames(db));
    DropDevicesOutOfService(fleet, retired);
    ASSIGN_OR_RETURN(std::vector<v1::Result> failures, LatestNodeFailures(db, whom));
    std::erase_if(failures, [&](const v1::Result& one) { return retired.contains(one.node()); });
    response = FindOutliers(fleet, whom, request.include_all(), failures);
    if (response.judged() + response.unjudged() == 0) {
      ASSIGN_OR_RETURN(*response.add_notes(), DescribeNoMatch(db, request.selector()));
    }
    return absl::OkStatus();
  }));
  return response;
}

absl::StatusOr<v1::FindChangesResponse> AnswerChanges(Store& store,
                                                      const v1::FindChangesRequest& request,
                                                      absl::Time now) {
  Snapshot before;
  Snapshot after;
  RETURN_IF_ERROR(store.Read([&](Database& db) -> absl::Status {
    ASSIGN_OR_RETURN(before, LoadChangedSide(db, request.before(), now));
    ASSIGN_OR_RETURN(after, LoadChangedSide(db, request.after(), now));
    return absl::OkStatus();
  }));
  return FindChanges(before, after);
}

absl::StatusOr<v1::ListFiguresResponse> AnswerFigures(Store& store,
                                                      const v1::ListFiguresRequest& request,
                                                      absl::Time now) {
  Snapshot snapshot;
  RETURN_IF_ERROR(store.Read([&](Database& db) -> absl::Status {
    ASSIGN_OR_RETURN(const Selector selector, AnalysisSelector(db, request.selector(), now));
    ASSIGN_OR_RETURN(snapshot, LoadSnapshot(db, selector));
    return absl::OkStatus();
  }));
  return ListFigures(snapshot);
}

absl::Status VisitLatest(Store& store, const v1::ListLatestRequest& request, absl::Time now,
                         const std::function<bool(const v1::Result&)>& visit) {
  Selector selector;
  SeriesScope scope;
  RETURN_IF_ERROR(store.Read([&](Database& db) -> absl::Status {
    ASSIGN_OR_RETURN(selector, AnalysisSelector(db, request.selector(), now));
    ASSIGN_OR_RETURN(scope, ScopeOf(db, selector));
    return absl::OkStatus();
  }));
  // A visitor may wait on a slow client, and an open snapshot would keep the log from being folded.
  for (const std::string& device : std::exchange(scope.devices, {})) {
    scope.devices = {device};
    std::vector<v1::Result> latest;
    RETURN_IF_ERROR(store.Read([&](Database& db) {
      return VisitSeries(db, selector, scope, [&](const v1::Result& result) {
        latest.push_back(result);
        return Onward::kNextSeries;
      });
    }));
    if (!std::all_of(latest.begin(), latest.end(), std::cref(visit))) break;
  }
  return absl::OkStatus();
}

}  // namespace fleetmark
