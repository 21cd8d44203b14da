// Ctrl-C and SIGTERM, for a command that has something to do before it leaves.
#pragma once

#include <csignal>
#include <cstdlib>
#include <memory>

#include "absl/synchronization/mutex.h"
#include "client/exit_code.h"
#include "common/signals.h"
#include "grpcpp/client_context.h"

namespace fleetmark {

// The first signal is noted and breaks off the call in progress. The second ends the program.
class Interruption {
 public:
  bool happened() const {
    const absl::MutexLock lock(&mutex_);
    return happened_;
  }

  // A context for one call that the signal breaks off, or null when the signal has come already.
  std::shared_ptr<grpc::ClientContext> NewContext() {
    const absl::MutexLock lock(&mutex_);
    context_ = happened_ ? nullptr : std::make_shared<grpc::ClientContext>();
    return context_;
  }

 private:
  void Handle() {
    const absl::MutexLock lock(&mutex_);
    if (happened_) std::_Exit(static_cast<int>(ExitCode::kIncomplete));
    happened_ = true;
    if (context_ != nullptr) context_->TryCancel();
  }

  mutable absl::Mutex mutex_;
  bool happened_ ABSL_GUARDED_BY(mutex_) = false;
  std::shared_ptr<grpc::ClientContext> context_ ABSL_GUARDED_BY(mutex_);
  SignalWatcher watcher_{{SIGINT, SIGTERM}, [this](int /*signal*/) { Handle(); }};
};

}  // namespace fleetmark
