#include "server/analysis/changes.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "common/hostlist.h"
#include "common/statistics.h"
#include "common/text.h"
#include "fmt/format.h"
#include "server/analysis/causes.h"
#include "server/analysis/estimate.h"

namespace fleetmark {
namespace {

using DeviceChange = v1::FindChangesResponse::Change;

constexpr double kShiftThatMatters = 0.01;

// Two runs of a healthy device differ by about 0.4%, and a change of 3% must be found. Each further
// kernel is another chance of a false alarm, so the least change rises from 1.6% to 1.9% at fifty.
double LeastChange(std::size_t kernels) { return 0.016 + 0.0008 * std::log(kernels); }

// One device and point, on both sides.
struct PairedSeries {
  const Series* before;
  const Series* after;
  double log_ratio;
  // The standard deviation between runs within the sides. Absent with one run on each.
  std::optional<double> run_spread;
  // The standard error of log_ratio, over run_spread.
  double error_factor;
};

// A result that both selectors match counts as after.
std::optional<PairedSeries> PairSeries(const Series& before, const Series& after) {
  std::vector<TimedRun> earlier = before.runs;
  std::erase_if(earlier, [&](const TimedRun& run) {
    return std::any_of(after.runs.begin(), after.runs.end(),
                       [&](const TimedRun& other) { return other.result == run.result; });
  });
  if (earlier.empty() || after.runs.empty() ||
      before.conditions.by_rate != after.conditions.by_rate) {
    return std::nullopt;
  }
  const std::vector<double> old_speeds = LogSpeeds(earlier);
  const std::vector<double> new_speeds = LogSpeeds(after.runs);
  const auto old_count = static_cast<double>(old_speeds.size());
  const auto new_count = static_cast<double>(new_speeds.size());
  PairedSeries pair{&before, &after, Median(new_speeds) - Median(old_speeds), std::nullopt,
                    std::sqrt(1 / old_count + 1 / new_count)};
  if (old_count + new_count > 2) {
    const double squares = (old_count - 1) * std::pow(RobustSpread(old_speeds), 2) +
                           (new_count - 1) * std::pow(RobustSpread(new_speeds), 2);
    pair.run_spread = std::sqrt(squares / (old_count + new_count - 2));
  }
  return pair;
}

// A few runs say little about their own spread, so it is pooled over a model's devices.
class RunSpreads {
 public:
  explicit RunSpreads(const std::map<const SeenDevice*, std::vector<PairedSeries>>& devices) {
    absl::flat_hash_map<Key, std::vector<double>> spreads;
    for (const auto& [seen, pairs] : devices) {
      for (const PairedSeries& pair : pairs) {
        if (pair.run_spread) spreads[KeyOf(pair)].push_back(*pair.run_spread);
      }
    }
    for (auto& [key, values] : spreads) typical_[key] = Median(std::move(values));
  }

  // The change that noise alone could explain.
  double Reach(const PairedSeries& pair) const {
    const auto typical = typical_.find(KeyOf(pair));
    const double spread =
        std::max(typical == typical_.end() ? 0 : typical->second, pair.run_spread.value_or(0) / 2);
    const double within =
        pair.before->runs.front().uncertainty + pair.after->runs.front().uncertainty;
    return std::max(4 * spread * pair.error_factor, 1.5 * within);
  }

 private:
  using Key = std::pair<std::string_view, const v1::Point*>;
  static Key KeyOf(const PairedSeries& pair) {
    return {pair.after->device->model_key, pair.after->point};
  }

  absl::flat_hash_map<Key, double> typical_;
};

struct KernelChange {
  double log_ratio;
  const PairedSeries* clearest;
};

// `direction` is -1 to look for a slowdown and 1 for a gain.
std::optional<KernelChange> FindKernelChange(const std::vector<const PairedSeries*>& sizes,
                                             int direction, double least,
                                             const RunSpreads& spreads) {
  std::vector<double> strengths;
  std::vector<double> ratios;
  for (const PairedSeries* pair : sizes) {
    strengths.push_back(direction * pair->log_ratio / std::max(least, spreads.Reach(*pair)));
    ratios.push_back(pair->log_ratio);
  }
  if (!EvidenceStands(strengths)) return std::nullopt;
  const PairedSeries* clearest =
      sizes[std::max_element(strengths.begin(), strengths.end()) - strengths.begin()];
  return KernelChange{Median(strengths) < 1 ? clearest->log_ratio : Median(std::move(ratios)),
                      clearest};
}

DeviceChange DescribeChange(const KernelChange& found, std::set<std::string> kernels) {
  const Series& after = *found.clearest->after;
  const bool slower = found.log_ratio < 0;
  DeviceChange change;
  change.set_node(after.device->node);
  *change.mutable_device() = after.device->device;
  *change.mutable_point() = PointWithPeer(after);
  change.set_ratio(std::exp(found.log_ratio));
  change.set_finding(slower ? v1::Ratio::FINDING_SLOWER : v1::Ratio::FINDING_FASTER);
  std::string reason = fmt::format("{:.1f}% {} on {}", 100 * std::abs(change.ratio() - 1),
                                   slower ? "slower" : "faster", DescribeSeries(after));
  kernels.erase(after.point->kernel());
  if (!kernels.empty()) {
    reason += ", also on " + ListInWords({kernels.begin(), kernels.end()}, "and", 4);
  }
  if (slower) {
    for (const std::string& cause :
         RecordedCauses(after, found.clearest->before->conditions, "before")) {
      reason += "; " + cause;
    }
  }
  change.set_reason(std::move(reason));
  return change;
}

std::optional<DeviceChange> FindDeviceChange(const std::vector<PairedSeries>& pairs,
                                             const RunSpreads& spreads) {
  std::map<std::pair<std::string, std::string_view>, std::vector<const PairedSeries*>> kernels;
  for (const PairedSeries& pair : pairs) {
    kernels[{KernelKey(*pair.after->point), pair.after->peer}].push_back(&pair);
  }
  for (const int direction : {-1, 1}) {
    std::optional<KernelChange> largest;
    std::set<std::string> changed;
    for (const auto& [key, sizes] : kernels) {
      const auto found = FindKernelChange(sizes, direction, LeastChange(kernels.size()), spreads);
      if (!found) continue;
      changed.insert(sizes[0]->after->point->kernel());
      if (!largest || std::abs(found->log_ratio) > std::abs(largest->log_ratio)) largest = found;
    }
    if (largest) return DescribeChange(*largest, std::move(changed));
  }
  return std::nullopt;
}

void AddShifts(const std::map<const SeenDevice*, std::vector<PairedSeries>>& devices,
               v1::FindChangesResponse& response) {
  std::map<std::string_view, std::string_view> model_names;
  std::map<std::pair<std::string_view, std::string_view>, std::vector<double>> ratios;
  for (const auto& [seen, pairs] : devices) {
    std::string_view& name = model_names[seen->model_key];
    name = std::max<std::string_view>(name, seen->model);
    std::map<std::string_view, std::vector<double>> by_kernel;
    for (const PairedSeries& pair : pairs) {
      by_kernel[""].push_back(pair.log_ratio);
      by_kernel[pair.after->point->kernel()].push_back(pair.log_ratio);
    }
    for (auto& [kernel, own] : by_kernel) {
      ratios[{seen->model_key, kernel}].push_back(Median(std::move(own)));
    }
  }
  for (const auto& [key, of_devices] : ratios) {
    v1::FindChangesResponse::Shift& shift = *response.add_shifts();
    shift.set_model(std::string(model_names[key.first]));
    shift.set_kernel(std::string(key.second));
    shift.set_devices(of_devices.size());
    *shift.mutable_ratio() = ToRatio(EstimateMedian(of_devices), kShiftThatMatters);
  }
}

void NoteUnfairPairs(const std::map<const SeenDevice*, std::vector<PairedSeries>>& devices,
                     v1::FindChangesResponse& response) {
  std::set<std::string> methods_differ;
  std::set<std::string> tools_differ;
  for (const auto& [seen, pairs] : devices) {
    for (const PairedSeries& pair : pairs) {
      const RunConditions& before = pair.before->conditions;
      const RunConditions& after = pair.after->conditions;
      if (before.source != after.source) {
        tools_differ.insert(pair.after->point->kernel());
      } else if (before.method != after.method) {
        methods_differ.insert(pair.after->point->kernel());
      }
    }
  }
  for (const auto& [what, kernels] :
       {std::pair("method versions", &methods_differ), std::pair("tools", &tools_differ)}) {
    if (kernels->empty()) continue;
    response.add_notes(fmt::format("unfair: the two sides of {} were measured by different {}",
                                   ListInWords({kernels->begin(), kernels->end()}, "and"), what));
  }
}

void NoteUnpaired(const Snapshot& before, const Snapshot& after,
                  const std::map<const SeenDevice*, std::vector<PairedSeries>>& paired,
                  v1::FindChangesResponse& response) {
  std::map<std::string_view, std::string> nodes_by_device;
  for (const Snapshot* side : {&before, &after}) {
    for (const auto& [id, seen] : side->devices()) nodes_by_device[id] = seen.node;
  }
  for (const auto& [seen, pairs] : paired) nodes_by_device.erase(seen->device.id());
  response.set_paired(paired.size());
  response.set_unpaired(nodes_by_device.size());
  if (nodes_by_device.empty()) return;
  std::vector<std::string> nodes;
  for (auto& [id, node] : nodes_by_device) nodes.push_back(std::move(node));
  response.add_notes(fmt::format(
      "{} not judged, having no point with a speed of its own on each side: {}",
      Counted(response.unpaired(), "device"), ValidUtf8(FoldHostlist(std::move(nodes)), 400)));
}

}  // namespace

v1::FindChangesResponse FindChanges(const Snapshot& before, const Snapshot& after) {
  // The two snapshots hold equal points at different addresses.
  std::map<std::string, const v1::Point*> old_points;
  absl::flat_hash_map<std::tuple<std::string_view, const v1::Point*, std::string_view>,
                      const Series*>
      old_series;
  for (const Series& series : before.series()) {
    old_points[PointKey(*series.point)] = series.point;
    old_series[{series.device->device.id(), series.point, series.peer}] = &series;
  }

  v1::FindChangesResponse response;
  std::map<const SeenDevice*, std::vector<PairedSeries>> paired;
  std::set<const SeenDevice*> broken;
  for (const Series& series : after.series()) {
    const auto old = old_series.find(
        {series.device->device.id(), old_points[PointKey(*series.point)], series.peer});
    if (old == old_series.end()) continue;
    if (series.fault != nullptr && old->second->fault == nullptr &&
        broken.insert(series.device).second) {
      SetFault(series, *response.add_broken() = StandingOf(*series.device));
    }
    if (const auto pair = PairSeries(*old->second, series)) paired[series.device].push_back(*pair);
  }

  const RunSpreads spreads(paired);
  std::vector<DeviceChange> changes;
  for (const auto& [seen, pairs] : paired) {
    if (auto change = FindDeviceChange(pairs, spreads)) changes.push_back(*std::move(change));
  }
  std::sort(changes.begin(), changes.end(), [](const DeviceChange& a, const DeviceChange& b) {
    return a.ratio() != b.ratio() ? a.ratio() < b.ratio() : a.device().id() < b.device().id();
  });
  for (DeviceChange& change : changes) *response.add_changes() = std::move(change);
  AddShifts(paired, response);
  NoteUnfairPairs(paired, response);
  NoteUnpaired(before, after, paired, response);
  return response;
}

}  // namespace fleetmark
