#include <deque>
#include <mutex>
#include <optional>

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

// Reading pauses while this many of a worker's messages await a commit, or of ours its reading. So
// no worker can fill the memory, or queue far ahead of the others.
constexpr size_t kMostMessagesInFlight = 16;

class AttachStream : public grpc::ServerBidiReactor<v1::WorkerMessage, v1::CoordinatorMessage>,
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

  void Send(v1::CoordinatorMessage message) override {
    const std::lock_guard lock(mutex_);
    if (!ending_) outgoing_.push_back(std::move(message));
    Pump();
  }

  void Close(const absl::Status& reason) override {
    const std::lock_guard lock(mutex_);
    if (!ending_) ending_ = reason;
    Pump();
  }

  void OnReadDone(bool received) override {
    const absl::Status status = received ? Forward(std::exchange(incoming_, {})) : absl::OkStatus();
    if (!status.ok()) spdlog::warn("refused a worker: {}", TerminalSafe(StdView(status.message())));
    const std::lock_guard lock(mutex_);
    reading_ = false;
    exhausted_ = !received;
    if (!status.ok() && !ending_) ending_ = status;
    Pump();
  }

  void OnWriteDone(bool sent) override {
    const std::lock_guard lock(mutex_);
    writing_ = false;
    outgoing_.pop_front();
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
  explicit AttachStream(Coordinator& coordinator) : coordinator_(coordinator) {}

  // Starts whatever can now start. Needs the mutex.
  void Pump() {
    if (finished_) return;
    if (exhausted_ && uncommitted_ == 0 && !ending_) ending_ = absl::OkStatus();
    if (!writing_ && !outgoing_.empty()) {
      writing_ = true;
      // A run of acknowledgements leaves in one packet.
      grpc::WriteOptions options;
      if (outgoing_.size() > 1) options.set_buffer_hint();
      StartWrite(&outgoing_.front(), options);
    }
    if (ending_) {
      finished_ = !writing_;
      if (finished_) Finish(ToGrpcStatus(*ending_));
    } else if (!reading_ && !exhausted_ && session_ != 0 &&
               uncommitted_ + outgoing_.size() < kMostMessagesInFlight) {
      reading_ = true;
      StartRead(&incoming_);
    }
  }

  absl::Status Forward(v1::WorkerMessage message) {
    if (message.has_registration()) {
      ASSIGN_OR_RETURN(Enrolment enrolment, Enrol(std::move(*message.mutable_registration())));
      RETURN_IF_ERROR(CheckTokenCoversNode(token_, enrolment.registration.node()));
      enrolment.may_displace = [token = token_](const std::string& node) {
        return CheckTokenCoversNode(token, node).ok();
      };
      node_ = enrolment.registration.node();
      spdlog::info("a worker on {} has registered {}", TerminalSafe(node_),
                   Counted(enrolment.registration.devices_size(), "device"));
      Post([session = session_, enrolment = std::move(enrolment)](Turn& turn) mutable {
        turn.scheduler().Register(turn.step(), session, std::move(enrolment));
        return absl::OkStatus();
      });
      return absl::OkStatus();
    }
    if (node_.empty()) return absl::InvalidArgumentError("a worker must register first");
    if (message.has_report()) {
      Sanitize(*message.mutable_report());
    } else if (message.ByteSizeLong() > kMaxCatalogBytes) {
      return absl::OutOfRangeError(
          absl::StrCat("a message is past the limit of ", kMaxCatalogBytes, " bytes"));
    }
    Post([session = session_, message = std::move(message)](Turn& turn) mutable {
      turn.scheduler().Receive(turn.step(), session, std::move(message));
      return absl::OkStatus();
    });
    return absl::OkStatus();
  }

  void Post(std::function<absl::Status(Turn&)> change) {
    std::unique_lock counting(mutex_);
    // Going ahead of the backlog keeps this stream's order only if it has nothing there.
    const bool is_first = uncommitted_++ == 0;
    counting.unlock();
    const auto done = [self = shared_from_this()](const absl::Status&) {
      const std::lock_guard lock(self->mutex_);
      --self->uncommitted_;
      self->Pump();
    };
    if (is_first) return coordinator_.Post(std::move(change), done);
    coordinator_.PostToBacklog(std::move(change), done);
  }

  Coordinator& coordinator_;
  std::shared_ptr<AttachStream> self_;
  // Set before the first read.
  v1::Token token_;
  SessionId session_ = 0;
  // Only reads touch these, and they come one at a time.
  v1::WorkerMessage incoming_;
  std::string node_;

  std::mutex mutex_;
  // The first is being written while writing_.
  std::deque<v1::CoordinatorMessage> outgoing_;
  size_t uncommitted_ = 0;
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

  grpc::ServerBidiReactor<v1::WorkerMessage, v1::CoordinatorMessage>* Attach(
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
