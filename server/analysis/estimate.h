// The statistics that the analyses share. Speeds and ratios are natural logarithms here, so 0.01 is
// about 1%.
#pragma once

#include <vector>

#include "fleetmark/v1/analysis.pb.h"
#include "server/analysis/snapshot.h"

namespace fleetmark {

// A median, and half the width of its 95% interval.
struct Estimate {
  double center = 0;
  double margin = 0;
};

// The standard deviation as the median absolute deviation gives it, which a minority of wild values
// does not move.
double RobustSpread(const std::vector<double>& values);

// The margin is never less than runs of a healthy device vary by. Needs at least one value.
Estimate EstimateMedian(const std::vector<double>& values);

// As EstimateMedian, and no surer than the runs' own intervals allow.
Estimate EstimateRuns(const std::vector<TimedRun>& runs);

std::vector<double> LogSpeeds(const std::vector<TimedRun>& runs);

// A difference matters when the ratio is at least `matters` from 1.
v1::Ratio ToRatio(const Estimate& estimate, double matters);

// The evidence on one kernel from each of its sizes, as a multiple of the least that counts.
// It stands when the typical size reaches 1 or any size reaches 2, so that one unlucky run among
// many accuses nobody.
bool EvidenceStands(const std::vector<double>& strengths);

}  // namespace fleetmark
