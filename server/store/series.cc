#include "server/store/series.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "common/status_macros.h"
#include "server/store/results.h"
#include "server/store/selector_sql.h"

namespace fleetmark {
namespace {

// Bounds the work on a series that never has a speed, such as a size that is always skipped.
constexpr int kMostResultsOfSeries = 100;

absl::StatusOr<std::vector<std::string>> FirstColumn(Query query) {
  std::vector<std::string> texts;
  while (query.Next()) texts.push_back(query.Text(0));
  RETURN_IF_ERROR(query.status());
  return texts;
}

// A superset of the devices that have a matching result.
absl::StatusOr<std::vector<std::string>> CandidateDevices(Database& db, const Selector& selector) {
  Selector sighted = selector;
  if (selector.jobs.empty()) {
    sighted.kernels = {};
    sighted.backends = sighted.variants = sighted.precisions = sighted.sizes = {};
    sighted.modes = {};
    sighted.since = sighted.until = std::nullopt;
  }
  const Condition condition = SelectorCondition(sighted);
  const std::string table = selector.jobs.empty() ? "(SELECT *, 0 AS job FROM sightings)"
                                                  : "results INDEXED BY results_by_job";
  Query query = db.Select("SELECT DISTINCT device FROM " + table + " WHERE device != '' AND " +
                          condition.sql + " ORDER BY device");
  condition.BindTo(query);
  return FirstColumn(std::move(query));
}

// The columns of results_by_series between the device and the time.
struct SeriesColumns {
  std::string kernel;
  std::string precision;
  std::string size;
  std::int64_t mode = -1;
  std::string backend;
  std::string variant;
  std::string peer;
};

class SeriesWalk {
 public:
  SeriesWalk(Database& db, const Selector& selector, const SeriesScope& scope,
             std::set<std::string> unfinished_jobs, const SeriesVisitor& visit)
      : db_(db),
        selector_(selector),
        of_point_{.backends = selector.backends,
                  .variants = selector.variants,
                  .precisions = selector.precisions,
                  .kernels = selector.kernels,
                  .modes = selector.modes},
        scope_(scope),
        unfinished_jobs_(std::move(unfinished_jobs)),
        visit_(visit) {}

  absl::Status VisitDevice(const std::string& device) {
    for (SeriesColumns series;;) {
      ASSIGN_OR_RETURN(const bool found, Advance(device, series));
      if (!found) break;
      if (MayMatch(series)) RETURN_IF_ERROR(VisitResults(device, series));
    }
    return absl::OkStatus();
  }

 private:
  // Given ">" on a row value, SQLite steps through every equal entry. So this seeks ">=" the least
  // key that is greater.
  absl::StatusOr<bool> Advance(const std::string& device, SeriesColumns& series) {
    Query next = db_.Select(
        R"sql(SELECT kernel, precision, size, mode, backend, variant, peer
          FROM results INDEXED BY results_by_series
          WHERE device = ? AND (kernel, precision, size, mode, backend, variant, peer)
            >= (?, ?, ?, ?, ?, ?, ?)
          ORDER BY kernel, precision, size, mode, backend, variant, peer LIMIT 1)sql",
        device, series.kernel, series.precision, series.size, series.mode, series.backend,
        series.variant, series.peer + '\x01');
    if (!next.Next()) {
      RETURN_IF_ERROR(next.status());
      return false;
    }
    series = {next.Text(0), next.Text(1), next.Text(2), next.Integer(3),
              next.Text(4), next.Text(5), next.Text(6)};
    return true;
  }

  bool MayMatch(const SeriesColumns& series) {
    v1::Point& point = *stub_.mutable_point();
    point.set_kernel(series.kernel);
    point.set_precision(series.precision);
    point.set_mode(static_cast<v1::Mode>(series.mode));
    point.set_backend(series.backend);
    point.set_variant(series.variant);
    const std::vector<std::string>& sizes = selector_.sizes;
    return Matches(of_point_, stub_) &&
           (sizes.empty() || std::find(sizes.begin(), sizes.end(), series.size) != sizes.end());
  }

  // The selector is applied here, because SQLite would rebuild its lists for every series.
  absl::Status VisitResults(const std::string& device, const SeriesColumns& series) {
    Query rows = db_.Select(sql_, device, series.kernel, series.precision, series.size, series.mode,
                            series.backend, series.variant, series.peer, scope_.first_time,
                            scope_.last_time);
    for (int visited = 0; visited < kMostResultsOfSeries && rows.Next();) {
      result_.Clear();
      ReadResult(rows, result_);
      if (result_.excluded() || unfinished_jobs_.contains(std::to_string(result_.job())) ||
          !Matches(selector_, result_)) {
        continue;
      }
      ++visited;
      if (visit_(result_) == Onward::kNextSeries) break;
    }
    return rows.status();
  }

  const std::string sql_ = SelectResults(false) + R"sql(INDEXED BY results_by_series
      WHERE device = ? AND kernel = ? AND precision = ? AND size = ? AND mode = ? AND backend = ?
        AND variant = ? AND peer = ? AND time BETWEEN ? AND ?
      ORDER BY time DESC, id DESC)sql";
  Database& db_;
  const Selector& selector_;
  const Selector of_point_;
  const SeriesScope& scope_;
  const std::set<std::string> unfinished_jobs_;
  const SeriesVisitor& visit_;
  v1::Result stub_;
  v1::Result result_;
};

}  // namespace

absl::StatusOr<SeriesScope> ScopeOf(Database& db, const Selector& selector) {
  SeriesScope scope;
  ASSIGN_OR_RETURN(scope.devices, CandidateDevices(db, selector));
  if (!selector.jobs.empty()) std::swap(scope.first_time, scope.last_time);
  for (const std::uint64_t job : selector.jobs) {
    Query span = db.Select("SELECT min(time), max(time) FROM results WHERE job = ?", job);
    if (span.Next() && !span.IsNull(0)) {
      scope.first_time = std::min(scope.first_time, span.Integer(0));
      scope.last_time = std::max(scope.last_time, span.Integer(1));
    }
    RETURN_IF_ERROR(span.status());
  }
  scope.first_time =
      std::max(scope.first_time, absl::ToUnixMicros(selector.since.value_or(absl::InfinitePast())));
  scope.last_time = std::min(scope.last_time,
                             absl::ToUnixMicros(selector.until.value_or(absl::InfiniteFuture())));
  return scope;
}

absl::Status VisitSeries(Database& db, const Selector& selector, const SeriesScope& scope,
                         const SeriesVisitor& visit) {
  ASSIGN_OR_RETURN(const std::vector<std::string> unfinished,
                   FirstColumn(db.Select("SELECT id FROM jobs WHERE importing")));
  SeriesWalk walk(db, selector, scope, {unfinished.begin(), unfinished.end()}, visit);
  for (const std::string& device : scope.devices) RETURN_IF_ERROR(walk.VisitDevice(device));
  return absl::OkStatus();
}

absl::Status VisitSeries(Database& db, const Selector& selector, const SeriesVisitor& visit) {
  ASSIGN_OR_RETURN(const SeriesScope scope, ScopeOf(db, selector));
  return VisitSeries(db, selector, scope, visit);
}

absl::StatusOr<std::vector<v1::Result>> LatestNodeFailures(Database& db, const Selector& selector) {
  Condition condition = SelectorCondition(selector);
  condition.And("verdict = ?", {std::int64_t{v1::VERDICT_FAILED}});
  Query rows =
      db.Select(SelectResults(false) + "INDEXED BY results_by_device WHERE device = '' AND " +
                condition.sql + " ORDER BY time DESC, id DESC");
  condition.BindTo(rows);
  std::set<std::string> nodes;
  std::vector<v1::Result> failures;
  while (rows.Next()) {
    v1::Result result;
    ReadResult(rows, result);
    if (!result.excluded() && nodes.insert(result.node()).second)
      failures.push_back(std::move(result));
  }
  RETURN_IF_ERROR(rows.status());
  return failures;
}

absl::StatusOr<std::set<std::string>> RetiredNodeNames(Database& db) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names,
                   FirstColumn(db.Select("SELECT name FROM nodes WHERE retired")));
  return std::set(names.begin(), names.end());
}

absl::StatusOr<std::vector<std::string>> SeenDrivers(Database& db) {
  return FirstColumn(db.Select("SELECT DISTINCT driver FROM sightings WHERE driver != ''"));
}

absl::StatusOr<std::vector<std::string>> SeenTags(Database& db) {
  return FirstColumn(db.Select("SELECT DISTINCT tag FROM sightings WHERE tag != ''"));
}

}  // namespace fleetmark
