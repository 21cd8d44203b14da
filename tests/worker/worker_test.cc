// The worker's side of the protocol, with real runners and no coordinator.
#include "worker/daemon/worker.h"

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tests/worker/faulty_tasks.h"

namespace fleetmark {
namespace {

using ::testing::ElementsAre;

class WorkerTest : public ::testing::Test {
 protected:
  WorkerTest() {
    worker.SetInventory(CpuInventory({"n1/cpu"}));
    Reconnect(/*heartbeat_s=*/3600);
  }

  void Reconnect(double heartbeat_s) {
    worker.EndStream();
    worker.BeginStream();
    v1::CoordinatorMessage message;
    message.mutable_welcome()->set_heartbeat_s(heartbeat_s);
    worker.Receive(message);
  }

  void Give(const std::vector<FaultyPoint>& points) {
    v1::CoordinatorMessage message;
    *message.mutable_task() = FaultyTask(points);
    worker.Receive(message);
  }

  void Acknowledge(uint64_t point) {
    v1::CoordinatorMessage message;
    message.mutable_acknowledgement()->set_token("t");
    message.mutable_acknowledgement()->set_point_id(point);
    worker.Receive(message);
  }

  void Abort() {
    v1::CoordinatorMessage message;
    message.mutable_abort()->set_token("t");
    worker.Receive(message);
  }

  std::vector<std::string> Hear(int count) {
    std::vector<std::string> heard;
    while (count-- > 0) heard.push_back(InBrief(worker.NextMessage()));
    return heard;
  }

  static std::string InBrief(const std::optional<v1::WorkerMessage>& message) {
    if (!message) return "end";
    if (message->has_farewell()) return "farewell";
    if (message->has_report()) return absl::StrCat("report ", message->report().point_id());
    if (message->has_release()) return "release " + message->release().token();
    return message->has_heartbeat()
               ? "heartbeat " + absl::StrJoin(message->heartbeat().attempts(), ",")
               : "register " + absl::StrJoin(message->registration().attempts(), ",");
  }

  ScratchFolder locks;
  Worker worker{{}, FaultySetup(locks), [] {}};
};

TEST_F(WorkerTest, AReportIsSentOnEveryStreamUntilItIsAcknowledged) {
  EXPECT_THAT(Hear(1), ElementsAre("register "));
  Give({{"right"}, {"right"}});
  EXPECT_THAT(Hear(3), ElementsAre("report 1", "report 2", "release t"));
  Acknowledge(1);
  Reconnect(3600);
  EXPECT_THAT(Hear(3), ElementsAre("register t", "report 2", "release t"));
  Acknowledge(2);
  Reconnect(0.01);
  EXPECT_THAT(Hear(2), ElementsAre("register ", "heartbeat "));
}

TEST_F(WorkerTest, AnAttemptGoesOnWhileThereIsNoStream) {
  Give({{"right"}});
  worker.EndStream();
  ASSERT_TRUE(Eventually([&] { return worker.Idle(); }));
  Reconnect(3600);
  EXPECT_THAT(Hear(3), ElementsAre("register t", "report 1", "release t"));
}

TEST_F(WorkerTest, ARepeatedTaskRunsOnce) {
  Give({{"right"}});
  Give({{"right"}});
  ASSERT_TRUE(Eventually([&] { return worker.Idle(); }));
  worker.Stop();
  EXPECT_THAT(Hear(4), ElementsAre("register t", "report 1", "release t", "farewell"));
}

TEST_F(WorkerTest, AHungPointKeepsItsLease) {
  Give({{"hang"}});
  Reconnect(0.01);
  EXPECT_THAT(Hear(3), ElementsAre("register t", "heartbeat t", "heartbeat t"));
}

TEST_F(WorkerTest, AnAbortEndsAHungPointAndDropsWhatWasUnacknowledged) {
  Give({{"right"}, {"hang"}, {"right"}});
  EXPECT_THAT(Hear(2), ElementsAre("register t", "report 1"));
  Abort();
  EXPECT_THAT(Hear(1), ElementsAre("release t"));
  Reconnect(0.01);
  EXPECT_THAT(Hear(2), ElementsAre("register ", "heartbeat "));
}

TEST_F(WorkerTest, AnAbortOfAnUnknownAttemptIsAnsweredWithARelease) {
  Abort();
  EXPECT_THAT(Hear(2), ElementsAre("register ", "release t"));
}

TEST_F(WorkerTest, AStoppedWorkerBlamesNoPointAndEndsItsStream) {
  Give({{"right"}, {"hang"}});
  EXPECT_THAT(Hear(2), ElementsAre("register t", "report 1"));
  worker.Stop();
  EXPECT_THAT(Hear(2), ElementsAre("farewell", "end"));
}

TEST_F(WorkerTest, ItRegistersAgainOnlyWhenItsInventoryHasChanged) {
  EXPECT_THAT(Hear(1), ElementsAre("register "));
  worker.SetInventory(CpuInventory({"n1/cpu"}));
  Abort();
  EXPECT_THAT(Hear(1), ElementsAre("release t"));
  worker.SetInventory(CpuInventory({"n1/cpu", "n1/other"}));
  EXPECT_EQ(worker.NextMessage()->registration().devices_size(), 2);
}

}  // namespace
}  // namespace fleetmark
