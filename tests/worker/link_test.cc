// A worker's link to a made-up coordinator whose disk is full for a while.
#include "worker/daemon/link.h"

#include <gmock/gmock.h>
#include <grpcpp/grpcpp.h>
#include <spdlog/sinks/ringbuffer_sink.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <thread>

#include "fleetmark/v1/dispatch.grpc.pb.h"
#include "tests/worker/faulty_tasks.h"

namespace fleetmark {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Welcomes every stream, and hangs up on the first `kStreamsWhileFull`.
class FullCoordinator : public v1::Dispatch::Service {
 public:
  static constexpr int kStreamsWhileFull = 12;

  grpc::Status Attach(
      grpc::ServerContext* /*context*/,
      grpc::ServerReaderWriter<v1::CoordinatorBatch, v1::WorkerBatch>* stream) override {
    const bool full = ++streams <= kStreamsWhileFull;
    v1::CoordinatorBatch reply;
    reply.add_messages()->mutable_welcome()->set_heartbeat_s(full || acknowledges ? 3600 : 0.01);
    if (!full && acknowledges) reply.add_messages()->mutable_acknowledgement();
    v1::WorkerBatch heard;
    stream->Read(&heard);
    stream->Write(reply);
    if (full) return {grpc::UNAVAILABLE, "the disk is full"};
    while (stream->Read(&heard)) {
    }
    return grpc::Status::OK;
  }

  bool acknowledges = false;
  std::atomic<int> streams = 0;
};

// The parameter chooses the sign of recovery: an acknowledgement, or else a stream that lasts.
class LinkTest : public ::testing::TestWithParam<bool> {
 protected:
  LinkTest() { spdlog::default_logger()->sinks().push_back(log); }
  ~LinkTest() override { spdlog::default_logger()->sinks().pop_back(); }

  std::shared_ptr<spdlog::sinks::ringbuffer_sink_mt> log =
      std::make_shared<spdlog::sinks::ringbuffer_sink_mt>(100);
};

TEST_P(LinkTest, AFullDiskIsRetriedEverMoreSlowlyAndLoggedOnceAsIsItsEnd) {
  const ScratchFolder folder;
  const Connection connection{.server = "unix:" + folder / "socket"};
  FullCoordinator coordinator;
  coordinator.acknowledges = GetParam();
  const auto server = grpc::ServerBuilder()
                          .AddListeningPort(connection.server, grpc::InsecureServerCredentials())
                          .RegisterService(&coordinator)
                          .BuildAndStart();
  Worker worker({}, FaultySetup(folder), [] {});
  worker.SetInventory(CpuInventory({"n1/cpu"}));
  Link link(connection, worker, [] { spdlog::info("attached"); });

  const auto start = std::chrono::steady_clock::now();
  std::thread dialler([&] { EXPECT_TRUE(link.Run().ok()); });
  EXPECT_TRUE(Eventually([&] { return log->last_formatted().size() >= 3; }));
  // The least that the waits add up to. A slow machine only makes them longer.
  EXPECT_GT(std::chrono::steady_clock::now() - start, std::chrono::milliseconds(1250));
  link.Stop();
  dialler.join();

  EXPECT_EQ(coordinator.streams, FullCoordinator::kStreamsWhileFull + 1);
  EXPECT_THAT(log->last_formatted(),
              ElementsAre(HasSubstr("attached"), HasSubstr("keep trying: the disk is full"),
                          HasSubstr("working with the coordinator")));
}

INSTANTIATE_TEST_SUITE_P(Recovery, LinkTest, ::testing::Bool(),
                         [](const auto& info) { return info.param ? "Acknowledged" : "Lasting"; });

}  // namespace
}  // namespace fleetmark
