#include "client/follow.h"

#include <unistd.h>

#include <iostream>
#include <memory>
#include <optional>

#include "absl/time/clock.h"
#include "client/output/job_summary.h"
#include "client/output/layout.h"
#include "client/output/result_writer.h"
#include "client/progress.h"
#include "common/attention.h"
#include "common/rates.h"
#include "common/text.h"
#include "fleetmark/v1/jobs.grpc.pb.h"
#include "fmt/format.h"

namespace fleetmark {
namespace {

// Enough for a coordinator's restart or upgrade, yet an epilog does not hang for ever.
constexpr absl::Duration kLongestOutage = absl::Minutes(2);
constexpr absl::Duration kRetryPause = absl::Milliseconds(100);
// Past this many points, a terminal would scroll the bad results away.
constexpr uint64_t kMostRowsOnTerminal = 200;

// How a stream ends when its coordinator stops or dies, or the network breaks.
bool IsBrokenStream(const grpc::Status& status) {
  return status.ok() || status.error_code() == grpc::UNAVAILABLE ||
         status.error_code() == grpc::CANCELLED;
}

class Follower {
 public:
  Follower(Session& session, uint64_t job, Interruption& interruption)
      : session_(session),
        interruption_(interruption),
        width_(TerminalWidth(STDOUT_FILENO)),
        writer_(MakeResultWriter(session.format(), ResultView::kLive, std::cout, width_)) {
    request_.set_job(job);
    request_.set_include_samples(session.format() == Format::kJson);
  }

  absl::StatusOr<ExitCode> Run(OnInterrupt on_interrupt) {
    progress_.emplace();
    absl::Status status = FollowUntilInterrupted();
    if (status.ok() && !HasEnded() && on_interrupt == OnInterrupt::kCancelJob) status = Cancel();
    progress_.reset();
    // Even output that was cut short stays well formed.
    if (job_.id() != 0) writer_->Finish();
    RETURN_IF_ERROR(status);
    if (!HasEnded()) {
      Say(fmt::format("job {0} goes on; `benchctl cancel {0}` stops it", request_.job()));
      return ExitCode::kIncomplete;
    }
    if (IsSelftest()) WriteMatrix();
    for (const std::string& line : summary_.Lines(job_)) Say(line);
    return JudgeJob(job_);
  }

 private:
  bool JobHasEnded() const {
    return job_.state() == v1::Job::STATE_DONE || job_.state() == v1::Job::STATE_CANCELLED;
  }

  bool HasEnded() const { return JobHasEnded() && request_.after_sequence() >= job_.results(); }

  absl::Status FollowUntilInterrupted() {
    while (const std::shared_ptr<grpc::ClientContext> context = interruption_.NewContext()) {
      ASSIGN_OR_RETURN(const grpc::Status ending, ReadStream(*context));
      if (HasEnded() || interruption_.happened()) break;
      if (!IsBrokenStream(ending)) return session_.Explain(ending);
      RETURN_IF_ERROR(AwaitCoordinator(ending));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<grpc::Status> ReadStream(grpc::ClientContext& context) {
    ASSIGN_OR_RETURN(const std::shared_ptr<grpc::Channel> channel, session_.Connect());
    v1::Jobs::Stub stub(channel);
    const auto stream = stub.Watch(&context, request_);
    for (v1::WatchResponse response; stream->Read(&response);) {
      const bool is_first = job_.id() == 0;
      job_ = response.job();
      lost_since_.reset();
      progress_->Update(job_, [&] { Write(response); });
      // A private job that its worker left behind would wait in vain.
      if (is_first && !JobHasEnded()) RETURN_IF_ERROR(session_.ConnectWithWorker());
    }
    return stream->Finish();
  }

  bool IsSelftest() const { return job_.suite() == "selftest"; }

  // The summary counts the points that a cancel ended, which can be most of them.
  static bool IsTrouble(const v1::Outcome& outcome) {
    return outcome.verdict() != v1::VERDICT_CANCELLED &&
           (NeedsAttention(outcome) || HasFlag(outcome, "floor_not_judged"));
  }

  void Write(const v1::WatchResponse& response) {
    if (!only_trouble_ && session_.format() == Format::kTable &&
        (IsSelftest() || (width_ > 0 && job_.points() > kMostRowsOnTerminal))) {
      only_trouble_ = true;
      Say(
          fmt::format("{}: showing only those that need attention; `benchctl results --job "
                      "{}` lists the rest",
                      Counted(job_.points(), "point"), job_.id()));
    }
    for (const v1::Result& result : response.results()) {
      request_.set_after_sequence(result.sequence());
      summary_.Add(result);
      if (!only_trouble_ || IsTrouble(result.outcome())) writer_->Add(result);
    }
    writer_->Flush();
  }

  absl::Status AwaitCoordinator(const grpc::Status& ending) {
    if (!lost_since_) {
      lost_since_ = absl::Now();
      progress_->Update(job_, [] { Say("lost the coordinator; resuming when it is back"); });
    }
    do {
      absl::SleepFor(kRetryPause);
      if (absl::Now() - *lost_since_ > kLongestOutage) {
        const absl::Status lost = session_.Explain({grpc::UNAVAILABLE, ending.error_message()});
        return absl::UnavailableError(fmt::format("{}. Later, `benchctl watch {}` resumes the job",
                                                  std::string(lost.message()), request_.job()));
      }
    } while (!interruption_.happened() && !session_.Reconnect(kRetryPause));
    return absl::OkStatus();
  }

  absl::Status Cancel() {
    progress_->Update(job_, [&] { Say(fmt::format("cancelling job {}", request_.job())); });
    v1::CancelRequest request;
    request.set_job(request_.job());
    if (const auto reply = session_.Call(&v1::Jobs::Stub::Cancel, request); !reply.ok()) {
      Say(fmt::format("job {0} may still run; `benchctl cancel {0}` stops it", request_.job()));
      return reply.status();
    }
    grpc::ClientContext context;
    ASSIGN_OR_RETURN(const grpc::Status ending, ReadStream(context));
    return session_.Explain(ending);
  }

  void WriteMatrix() const {
    const bool is_for_people = session_.format() == Format::kTable;
    std::ostream& out = is_for_people ? std::cout : std::cerr;
    out << '\n';
    summary_.WriteMatrix(out, TerminalWidth(is_for_people ? STDOUT_FILENO : STDERR_FILENO));
  }

  Session& session_;
  Interruption& interruption_;
  int width_;
  std::unique_ptr<ResultWriter> writer_;
  // Its after_sequence is the last result seen.
  v1::WatchRequest request_;
  v1::Job job_;
  JobSummary summary_;
  std::optional<Progress> progress_;
  std::optional<absl::Time> lost_since_;
  bool only_trouble_ = false;
};

}  // namespace

absl::StatusOr<ExitCode> FollowJob(Session& session, uint64_t job, Interruption& interruption,
                                   OnInterrupt on_interrupt) {
  return Follower(session, job, interruption).Run(on_interrupt);
}

}  // namespace fleetmark
