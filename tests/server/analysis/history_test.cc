// The analyses and imports on a real store.
#include <sqlite3.h>

#include <functional>
#include <memory>
#include <vector>

#include "gmock/gmock.h"
#include "server/answers.h"
#include "server/importer.h"
#include "server/store/imports.h"
#include "server/store/jobs.h"
#include "server/store/results.h"
#include "tests/common/parsed.h"
#include "tests/scratch_folder.h"
#include "tests/server/analysis/made_up_history.h"

namespace fleetmark {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class StoredHistory : public ::testing::Test {
 protected:
  static std::vector<v1::Result> Runs(const MadeUpRun& run, int count, int first_second = 1) {
    std::vector<v1::Result> results;
    for (int i = 0; i < count; ++i) results.push_back(MadeUpResult(run, first_second + i));
    return results;
  }

  absl::StatusOr<v1::ImportResponse> Import(const std::vector<v1::Result>& results,
                                            bool whole = true, ImportCall call = {}) {
    bool sent = false;
    call.read = [&](v1::ImportRequest& message) {
      message.mutable_results()->Add(results.begin(), results.end());
      message.set_last(whole);
      return !std::exchange(sent, true);
    };
    return importer_.Import(call);
  }

  template <typename Body>
  auto FromStore(const Body& body) {
    decltype(body(std::declval<Database&>())) value;
    EXPECT_TRUE(store_->Read([&](Database& db) { return (value = body(db)).status(); }).ok());
    return Accepted(std::move(value));
  }

  std::int64_t Rows(const std::string& table) {
    return FromStore(
        [&](Database& db) { return db.SelectInteger("SELECT count(*) FROM " + table); });
  }

  std::vector<std::int64_t> LatestSeconds(const std::string& selector) {
    v1::ListLatestRequest request;
    request.set_selector(selector);
    std::vector<std::int64_t> seconds;
    EXPECT_EQ(VisitLatest(*store_, request, absl::UnixEpoch(),
                          [&](const v1::Result& result) {
                            seconds.push_back(result.time().seconds());
                            return true;
                          }),
              absl::OkStatus());
    return seconds;
  }

  absl::StatusOr<v1::CompareResponse> Compare(const std::string& a, const std::string& b) {
    v1::CompareRequest request;
    request.set_a(a);
    request.set_b(b);
    return AnswerCompare(*store_, request, absl::UnixEpoch());
  }

  v1::FindOutliersResponse Outliers(const std::string& selector = "") {
    v1::FindOutliersRequest request;
    request.set_selector(selector);
    return Accepted(AnswerOutliers(*store_, request, absl::UnixEpoch()));
  }

  static v1::Result Soak(const MadeUpRun& run, int second) {
    v1::Result result = MadeUpResult(run, second);
    result.mutable_point()->set_mode(v1::MODE_SOAK);
    return result;
  }

  // Counts SQLite's instructions on the one connection that reads.
  int StepsOf(const std::function<void()>& query) {
    const auto watch = [&](int (*count)(void*), int* steps) {
      FromStore([&](Database& db) -> absl::StatusOr<int> {
        sqlite3_progress_handler(db.handle(), 1, count, steps);
        return 0;
      });
    };
    int steps = 0;
    watch([](void* total) { return ++*static_cast<int*>(total) * 0; }, &steps);
    query();
    watch(nullptr, nullptr);
    return steps;
  }

  ScratchFolder folder_;
  std::unique_ptr<Store> store_ = Accepted(Store::Open(folder_ / "history.db", {.flush = false}));
  Importer importer_{*store_};
};

TEST_F(StoredHistory, TheLatestIsByTimeAndWithinTheSelector) {
  std::vector<v1::Result> results = Runs({}, 3, 10);
  results[0].mutable_device()->set_driver("550.54");
  results[1].set_node("moved");
  results[1].set_tag("v1");
  results.push_back(MadeUpResult({.kernel = "triad"}, 20));
  results.push_back(MadeUpResult({.device = "d1", .model = "MI210"}, 30));
  results.push_back(MadeUpResult({}, 40));
  results.back().mutable_point()->set_mode(v1::MODE_HOT);
  Accepted(Import(results));
  const std::uint64_t older = Accepted(Import(Runs({}, 1, 5))).job().id();

  EXPECT_THAT(LatestSeconds(""), ElementsAre(12, 20, 30));
  EXPECT_THAT(LatestSeconds("H100,kernel=sgemm,size=1024"), ElementsAre(12));
  EXPECT_THAT(LatestSeconds("driver=550"), ElementsAre(10));
  EXPECT_THAT(LatestSeconds("moved"), ElementsAre(11));
  EXPECT_THAT(LatestSeconds("tag=v1"), ElementsAre(11));
  EXPECT_THAT(LatestSeconds("mode=hot"), ElementsAre(40));
  EXPECT_THAT(LatestSeconds("until=1970-01-01T00:00:11Z"), ElementsAre(11));
  EXPECT_THAT(LatestSeconds("job=" + std::to_string(older)), ElementsAre(5));
  EXPECT_THAT(LatestSeconds("job=99"), IsEmpty());
}

TEST_F(StoredHistory, AnExcludedJobUncoversWhatWasBeforeIt) {
  Accepted(Import(Runs({}, 1, 1)));
  const std::uint64_t job = Accepted(Import(Runs({}, 1, 2))).job().id();
  for (const bool excluded : {true, false}) {
    ASSERT_TRUE(
        store_->Write([&](Database& db) { return SetJobExcluded(db, job, excluded).status(); })
            .ok());
    EXPECT_THAT(LatestSeconds(""), ElementsAre(excluded ? 1 : 2));
  }
  EXPECT_EQ(Rows("results"), 2);
}

TEST_F(StoredHistory, TheWorkOfAnAnalysisDoesNotGrowWithTheHistory) {
  const auto add = [&](int count, int first_second) {
    Accepted(Import(Runs({}, count, first_second)));
    Accepted(Import(Runs({.kernel = "triad"}, count, first_second)));
    Accepted(Import(Runs({.device = "d1", .model = "MI210"}, count, first_second)));
  };
  const auto analyse = [&] {
    EXPECT_EQ(Accepted(Compare("H100,kernel=gemm", "node=node-d1")).rows_size(), 1);
    EXPECT_EQ(Accepted(AnswerOutliers(*store_, {}, absl::UnixEpoch())).unjudged(), 2);
  };
  add(10, 1);
  analyse();
  const int steps = StepsOf(analyse);
  add(300, 11);
  EXPECT_GT(steps, 100);
  EXPECT_LE(StepsOf(analyse), steps * 11 / 10);
}

TEST_F(StoredHistory, ASelectorThatMatchesNothingIsToldWhatThereIs) {
  EXPECT_THAT(Refusal(Compare("A100", "H100")), HasSubstr("no speed yet"));
  Accepted(Import(Runs({}, 1)));
  EXPECT_THAT(Refusal(Compare("H100", "A100")),
              AllOf(HasSubstr("INVALID_ARGUMENT"), HasSubstr("\"A100\""),
                    HasSubstr("model=NVIDIA H100; node=node-d0; backend=cuda; kernel=gemm")));
}

TEST_F(StoredHistory, AFaultCountsInEveryModeAndASpeedOnlyWhenCold) {
  std::vector<v1::Result> before;
  for (const char* device : {"d0", "d1", "d2", "d3", "d4", "d5"}) {
    before.push_back(MadeUpResult({.device = device}, 1));
    before.push_back(Soak({.device = device}, 2));
  }
  Accepted(Import(before));
  Accepted(Import({Soak({.device = "d1", .verdict = v1::VERDICT_WRONG}, 10),
                   Soak({.device = "d2", .verdict = v1::VERDICT_FAILED}, 10),
                   Soak({.device = "d3", .speed = 0.5}, 10), Soak({.device = "soaked"}, 10)}));
  EXPECT_EQ(Outliers().hostlist(), "node-d[1-2]");
  EXPECT_EQ(Outliers().unjudged(), 0);
  EXPECT_EQ(Outliers("mode=cold").hostlist(), "");
  EXPECT_EQ(Outliers("mode=soak").hostlist(), "node-d[1-3]");

  v1::FindChangesRequest request;
  request.set_before("job=1");
  request.set_after("job=2");
  const auto changes = Accepted(AnswerChanges(*store_, request, absl::UnixEpoch()));
  EXPECT_EQ(changes.broken_size(), 2);
  EXPECT_THAT(changes.changes(), IsEmpty());

  Accepted(Import({Soak({.device = "d1"}, 20), Soak({.device = "d2"}, 20)}));
  EXPECT_EQ(Outliers().hostlist(), "");
}

TEST_F(StoredHistory, AMissedFloorIsListedWithoutPeersUntilItsPointIsMeasuredAgain) {
  std::vector<v1::Result> missed = {MadeUpResult({}, 1), Soak({.device = "d1"}, 1)};
  for (v1::Result& result : missed) {
    result.mutable_outcome()->add_flags("below_floor");
    result.mutable_outcome()->set_reason("too slow");
  }
  Accepted(Import(missed));
  Accepted(Import(Runs({.kernel = "triad"}, 1, 2)));
  const v1::FindOutliersResponse found = Outliers();
  ASSERT_EQ(found.hostlist(), "node-d[0-1]");
  EXPECT_EQ(found.devices(1).state(), v1::DeviceStanding::STATE_SLOW);
  EXPECT_THAT(found.devices(1).reason(),
              AllOf(HasSubstr("missed a floor on gemm"), HasSubstr("(soak): too slow")));
  Accepted(Import({MadeUpResult({}, 3), Soak({.device = "d1"}, 3)}));
  EXPECT_EQ(Outliers().hostlist(), "");
}

TEST_F(StoredHistory, ANodeThatShowsTooFewDevicesIsListedUntilALaterJobWorksOnIt) {
  Accepted(Import({MadeUpResult({.verdict = v1::VERDICT_FAILED}, 1), MadeUpResult({}, 2)}));
  // An import cannot hold a result without a device.
  ASSERT_TRUE(store_
                  ->Write([](Database& db) {
                    return db.Run("UPDATE results SET device = '' WHERE time = 1000000");
                  })
                  .ok());
  const v1::FindOutliersResponse found = Outliers();
  ASSERT_EQ(found.hostlist(), "node-d0");
  EXPECT_EQ(found.devices(0).state(), v1::DeviceStanding::STATE_FAILED);
  EXPECT_EQ(Outliers("node=other").hostlist(), "");
  Accepted(Import(Runs({.device = "d1"}, 1, 3)));
  EXPECT_EQ(Outliers().hostlist(), "node-d0");
  Accepted(Import(Runs({}, 1, 4)));
  EXPECT_EQ(Outliers().hostlist(), "");
}

TEST_F(StoredHistory, OutliersOfAnEmptyHistoryQuotesNoSelector) {
  EXPECT_THAT(
      Outliers().notes(),
      ElementsAre(HasSubstr("no result has a speed in mode cold; the history has no speed")));
}

TEST_F(StoredHistory, ASecondImportAddsOnlyWhatIsNew) {
  std::vector<v1::Result> results = Runs({}, 450);
  results.push_back(results.back());
  const v1::ImportResponse first = Accepted(Import(results));
  EXPECT_EQ(first.added(), 451);
  EXPECT_EQ(first.job().tallies(0).results(), 451);
  const v1::ImportResponse again = Accepted(Import(results));
  EXPECT_FALSE(again.has_job());
  EXPECT_EQ(again.duplicates(), 451);
  EXPECT_EQ(again.earlier_job().id(), first.job().id());
  results.push_back(MadeUpResult({.speed = 1.001}, 1));
  EXPECT_EQ(Accepted(Import(results)).added(), 1);
  EXPECT_EQ(Rows("jobs"), 2);
}

TEST_F(StoredHistory, AnImportThatIsBadOrCutShortStoresNothing) {
  std::vector<v1::Result> results = Runs({}, 450);
  EXPECT_THAT(Refusal(Import(results, false)), HasSubstr("before its last message"));
  results.back().mutable_outcome()->mutable_timing()->set_median_s(std::nan(""));
  EXPECT_THAT(Refusal(Import(results)), HasSubstr("result 450: median_s is nan"));
  EXPECT_EQ(Rows("results") + Rows("jobs"), 0);
}

TEST_F(StoredHistory, AHalfStoredImportIsUnseenLetsOthersWriteAndGoesWhenCancelled) {
  std::vector<v1::Result> results = Runs({}, 900);
  for (v1::Result& result : results) result.mutable_outcome()->mutable_timing()->add_samples_s(1);
  const auto cancel_once_half_is_in = [&] {
    if (Rows("results") < 600) return false;
    EXPECT_THAT(LatestSeconds(""), IsEmpty());
    EXPECT_THAT(FromStore([](Database& db) { return ListJobs(db, {}); }).jobs(), IsEmpty());
    EXPECT_TRUE(store_->Write([](Database& db) { return InsertJob(db, {}).status(); }).ok());
    return true;
  };
  EXPECT_THAT(Refusal(Import(results, true, {.cancelled = cancel_once_half_is_in})),
              HasSubstr("CANCELLED"));
  EXPECT_EQ(Rows("results") + Rows("samples"), 0);
  EXPECT_EQ(Rows("jobs"), 1);
}

TEST_F(StoredHistory, WhatACrashLeftOfAnImportDoesNotCountAsHeld) {
  const std::vector<v1::Result> results = Runs({}, 3);
  Accepted(Import(results));
  ASSERT_TRUE(
      store_->Write([](Database& db) { return db.Run("UPDATE jobs SET importing = 1"); }).ok());
  EXPECT_EQ(Accepted(Import(results)).added(), 3);
  EXPECT_EQ(Rows("results"), 3);
}

TEST_F(StoredHistory, AnExportKeepsItsOrderAndItsExclusions) {
  std::vector<v1::Result> exported;
  for (int id = 3; id >= 1; --id) {
    exported.push_back(MadeUpResult({.speed = static_cast<double>(id)}, 7));
    exported.back().set_id(id);
    exported.back().set_excluded(id == 3);
  }
  EXPECT_EQ(Accepted(Import(exported)).excluded_job().results(), 1);
  const auto listed =
      FromStore([](Database& db) { return ListResults(db, {}, absl::UnixEpoch()); });
  ASSERT_EQ(listed.results_size(), 3);
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(listed.results(i).outcome().gb_per_s(), exported[i].outcome().gb_per_s());
    EXPECT_EQ(listed.results(i).excluded(), exported[i].excluded());
  }
}

}  // namespace
}  // namespace fleetmark
