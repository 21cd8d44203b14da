#include <algorithm>
#include <deque>
#include <functional>
#include <iterator>
#include <mutex>
#include <optional>
#include <vector>

#include "common/batches.h"
#include "common/limits.h"
#include "common/text.h"
#include "fleetmark/v1/dispatch.grpc.pb.h"
#include "server/coordinator.h"
#include "server/scheduler/sanitize.h"
#include "server/security/gate.h"
#include "server/services/services.h"
#include "spdlog/spdlog.h"

namespace fleetmark {
namespace {

// How many of a worker's messages await a commit at once. So no worker can queue far ahead of the
// others.
constexpr size_t kMostMessagesPosted = 32;
// So few, such as a last report and its release, need not wait behind the busy workers.
constexpr size_t kMostMessagesAhead = 2;

class AttachStream : public grpc::ServerBidiReactor<v1::WorkerBatch, v1::CoordinatorBatch>,
                     public WorkerStream,
                     public std::enable_shared_from_this<AttachStream> {
 public:
  static AttachStream* Start(Coordinator& coordinator, const absl::StatusOr<v1::Token>& token) {
    const std::shared_ptr<AttachStream> stream(new AttachStream(coordinator));
    stream->self_ = stream;
    const absl::StatusOr<SessionId> session =
        token.ok() ? coordinator.Connect(stream) : token.status();
    if (!session.ok()) {
      stream->Close(session.status());
      return stream.get();
    }
    const std::lock_guard lock(stream->mutex_);
    stream->token_ = *token;
    stream->session_ = *session;
    stream->Pump();
    return stream.get();
  }

  void Send(std::vector<v1::CoordinatorMessage> messages) override {
    const std::lock_guard lock(mutex_);
    if (!ending_) std::ranges::move(messages, std::back_inserter(outgoing_));
    Pump();
  }

  void Close(const absl::Status& reason) override {
    const std::lock_guard lock(mutex_);
    if (!ending_) ending_ = reason;
    Pump();
  }

  void OnReadDone(bool received) override {
    std::vector<Change> changes;
    const absl::Status status =
        received ? Unpack(std::exchange(incoming_, {}), changes) : absl::OkStatus();
    if (!status.ok()) spdlog::warn("refused a worker: {}", TerminalSafe(StdView(status.message())));
    std::unique_lock lock(mutex_);
    reading_ = false;
    exhausted_ = !received;
    std::ranges::move(changes, std::back_inserter(unposted_));
    if (!status.ok() && !ending_) ending_ = status;
    PostNext(std::move(lock));
  }

  void OnWriteDone(bool sent) override {
    const std::lock_guard lock(mutex_);
    writing_ = false;
    written_ = {};
    if (!sent) outgoing_.clear();
    if (!sent && !ending_) ending_ = absl::CancelledError();
    Pump();
  }

  void OnDone() override {
    if (!node_.empty()) spdlog::info("a worker on {} has disconnected", TerminalSafe(node_));
    coordinator_.Disconnect(session_);
    self_.reset();
  }

 private:
  using Change = std::function<void(Turn&)>;

  explicit AttachStream(Coordinator& coordinator) : coordinator_(coordinator) {}

  // Starts whatever can now start. Needs the mutex. Reading pauses while a batch waits in either
  // direction, so that no worker can fill the memory.
  void Pump() {
    if (finished_) return;
    if (exhausted_ && !posted_ && unposted_.empty() && !ending_) ending_ = absl::OkStatus();
    if (!writing_ && !outgoing_.empty()) {
      writing_ = true;
      written_ = TakeBatch<v1::CoordinatorBatch>(outgoing_);
      StartWrite(&written_);
    }
    if (ending_) {
      // The disconnection must not overtake what was posted.
      finished_ = !writing_ && !posted_;
      if (finished_) Finish(ToGrpcStatus(*ending_));
    } else if (!reading_ && !exhausted_ && session_ != 0 && unposted_.empty() &&
               outgoing_.size() < kMaxBatchMessages) {
      reading_ = true;
      StartRead(&incoming_);
    }
  }

  absl::Status Unpack(v1::WorkerBatch batch, std::vector<Change>& changes) {
    if (std::cmp_greater(batch.messages_size(), kMaxBatchMessages)) {
      return absl::OutOfRangeError(
          absl::StrCat("a batch is past the limit of ", kMaxBatchMessages, " messages"));
    }
    for (v1::WorkerMessage& message : *batch.mutable_messages()) {
      ASSIGN_OR_RETURN(Change change, Admit(std::move(message)));
      changes.push_back(std::move(change));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Change> Admit(v1::WorkerMessage message) {
    if (message.has_registration()) {
      ASSIGN_OR_RETURN(Enrolment enrolment, Enrol(std::move(*message.mutable_registration())));
      RETURN_IF_ERROR(CheckTokenCoversNode(token_, enrolment.registration.node()));
      enrolment.may_displace = [token = token_](const std::string& node) {
        return CheckTokenCoversNode(token, node).ok();
      };
      node_ = enrolment.registration.node();
      spdlog::info("a worker on {} has registered {}", TerminalSafe(node_),
                   Counted(enrolment.registration.devices_size(), "device"));
      return Change([session = session_, enrolment = std::move(enrolment)](Turn& turn) mutable {
        turn.scheduler().Register(turn.step(), session, std::move(enrolment));
      });
    }
    if (node_.empty()) return absl::InvalidArgumentError("a worker must register first");
    if (message.has_report()) {
      Sanitize(*message.mutable_report());
    } else if (message.ByteSizeLong() > kMaxCatalogBytes) {
      return absl::OutOfRangeError(
          absl::StrCat("a message is past the limit of ", kMaxCatalogBytes, " bytes"));
    }
    return Change([session = session_, message = std::move(message)](Turn& turn) mutable {
      turn.scheduler().Receive(turn.step(), session, std::move(message));
    });
  }

  // Posts the next changes once the last ones are committed, which keeps their order, and pumps.
  void PostNext(std::unique_lock<std::mutex> lock) {
    if (posted_ || ending_ || unposted_.empty()) return Pump();
    posted_ = true;
    std::vector<Change> changes;
    for (; !unposted_.empty() && changes.size() < kMostMessagesPosted; unposted_.pop_front()) {
      changes.push_back(std::move(unposted_.front()));
    }
    const size_t count = changes.size();
    auto apply = [changes = std::move(changes)](Turn& turn) {
      for (const Change& change : changes) change(turn);
      return absl::OkStatus();
    };
    const auto done = [self = shared_from_this()](const absl::Status&) {
      std::unique_lock relock(self->mutex_);
      self->posted_ = false;
      self->PostNext(std::move(relock));
    };
    Pump();
    // A coordinator that is stopping calls `done` at once.
    lock.unlock();
    if (count <= kMostMessagesAhead) return coordinator_.Post(std::move(apply), done);
    coordinator_.PostToBacklog(count, std::move(apply), done);
  }

  Coordinator& coordinator_;
  std::shared_ptr<AttachStream> self_;
  // Set before the first read.
  v1::Token token_;
  SessionId session_ = 0;
  // Only reads touch these, and they come one at a time.
  v1::WorkerBatch incoming_;
  std::string node_;

  std::mutex mutex_;
  std::deque<v1::CoordinatorMessage> outgoing_;
  v1::CoordinatorBatch written_;
  std::deque<Change> unposted_;
  // Some changes await a commit.
  bool posted_ = false;
  bool reading_ = false;
  bool writing_ = false;
  // The worker will send no more.
  bool exhausted_ = false;
  // How the stream ends, once what is queued has been written.
  std::optional<absl::Status> ending_;
  bool finished_ = false;
};

class DispatchService : public v1::Dispatch::CallbackService {
 public:
  explicit DispatchService(const ServiceContext& context) : context_(context) {}

  grpc::ServerBidiReactor<v1::WorkerBatch, v1::CoordinatorBatch>* Attach(
      grpc::CallbackServerContext* call) override {
    return AttachStream::Start(context_.coordinator,
                               context_.authenticator.Authenticate(AuthorizationOf(*call)));
  }

 private:
  const ServiceContext context_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeDispatchService(const ServiceContext& context) {
  return std::make_unique<DispatchService>(context);
}

}  // namespace fleetmark
