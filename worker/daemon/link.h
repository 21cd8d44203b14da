#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <utility>

#include "absl/status/status.h"
#include "common/connection.h"
#include "worker/daemon/worker.h"

namespace grpc {
class ClientContext;
}

namespace fleetmark {

// Carries a worker's messages to and from the coordinator.
class Link {
 public:
  // `on_welcome` is called once for each stream that the coordinator accepts.
  Link(Connection connection, Worker& worker, std::function<void()> on_welcome)
      : connection_(std::move(connection)), worker_(worker), on_welcome_(std::move(on_welcome)) {}

  // Attaches again and again, until Stop or until the coordinator refuses this worker for good.
  absl::Status Run();
  // Attaches for one stream. It is an error only if the coordinator never accepted it.
  absl::Status RunOnce();

  // Stops the worker, and gives its last reports a moment to arrive. Call from another thread.
  void Stop();

 private:
  // How the stream ended. Sets `welcomed_`.
  absl::Status Attach();

  const Connection connection_;
  Worker& worker_;
  const std::function<void()> on_welcome_;

  std::mutex mutex_;
  std::condition_variable changed_;
  // The call in progress, if any.
  grpc::ClientContext* call_ = nullptr;
  bool welcomed_ = false;
  bool stopped_ = false;
};

}  // namespace fleetmark
