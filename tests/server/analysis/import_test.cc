// How an import reaches the store.
#include <cmath>
#include <vector>

#include "gmock/gmock.h"
#include "server/store/jobs.h"
#include "server/store/results.h"
#include "tests/server/analysis/stored_history.h"

namespace fleetmark {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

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
