#include "client/import/import.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "client/arguments.h"
#include "client/commands/all.h"
#include "client/session.h"
#include "common/hostlist.h"
#include "common/limits.h"
#include "common/names.h"
#include "common/text.h"
#include "common/timestamps.h"
#include "fleetmark/v1/history.grpc.pb.h"
#include "fmt/format.h"

namespace fleetmark {
namespace {

// With one more result of the largest kind, a message stays under gRPC's 4 MiB.
constexpr std::size_t kImportMessageBytes = 256 << 10;

absl::Status CannotReadImport(const std::string& why) {
  return absl::InvalidArgumentError("cannot read it: " + why);
}

// Formats are recognised by reading ahead, so what comes from a pipe is first put in a file.
absl::StatusOr<std::fstream> OpenForImport(const std::string& name) {
  const std::string path = name == "-" ? "/dev/stdin" : name;
  std::error_code error;
  if (std::filesystem::is_directory(path, error)) {
    return CannotReadImport("it is a folder; name the files in it");
  }
  std::fstream file(path, std::ios::in | std::ios::binary);
  if (!file) return CannotReadImport(std::generic_category().message(errno));
  if (std::filesystem::is_regular_file(path, error)) return file;

  std::string scratch = std::filesystem::temp_directory_path(error) / "fleetmark-import-XXXXXX";
  const int created = mkstemp(scratch.data());
  if (created < 0) return CannotReadImport("no temporary file can be made; set TMPDIR");
  std::fstream copy(scratch, std::ios::in | std::ios::out | std::ios::binary);
  unlink(scratch.c_str());
  close(created);
  std::string piece(1 << 16, '\0');
  for (std::uint64_t total = 0; file.read(piece.data(), std::ssize(piece)).gcount() > 0;) {
    if (!copy.write(piece.data(), file.gcount()).flush()) {
      return CannotReadImport("the temporary folder is full; set TMPDIR");
    }
    if ((total += file.gcount()) > kMaxImportBytes) {
      return CannotReadImport(fmt::format("it is past the limit of {} GiB", kMaxImportBytes >> 30));
    }
    // The reader refuses what is not text, however much of it there is.
    if (total <= piece.size() && piece.find('\0') < total) break;
  }
  return copy;
}

struct ImportedFile {
  ImportReport report;
  v1::ImportResponse reply;
};

absl::StatusOr<ImportedFile> SendFileForImport(const std::string& name,
                                               const ImportDefaults& defaults, Session& session) {
  ASSIGN_OR_RETURN(std::fstream file, OpenForImport(name));
  ASSIGN_OR_RETURN(const std::shared_ptr<grpc::Channel> channel, session.Connect());
  v1::History::Stub stub(channel);
  grpc::ClientContext context;
  ImportedFile imported;
  const auto writer = stub.Import(&context, &imported.reply);

  const std::string shown = name == "-" ? "stdin" : std::filesystem::path(name).filename().string();
  v1::ImportRequest message;
  message.set_name(ValidUtf8(shown));
  std::size_t bytes = 0;
  bool refused = false;
  absl::StatusOr<ImportReport> report =
      ReadResultsFile(file, shown, defaults, [&](v1::Result result) {
        bytes += result.ByteSizeLong();
        *message.add_results() = std::move(result);
        if (bytes < kImportMessageBytes) return absl::OkStatus();
        bytes = 0;
        refused = !writer->Write(std::exchange(message, {}));
        return refused ? absl::CancelledError() : absl::OkStatus();
      });
  message.set_last(true);
  if (report.ok()) writer->Write(message);
  writer->WritesDone();
  const absl::Status stored = session.Explain(writer->Finish());
  RETURN_IF_ERROR(report.ok() || refused ? stored : report.status());
  ASSIGN_OR_RETURN(imported.report, std::move(report));
  return imported;
}

void ExplainImport(const std::string& name, const ImportedFile& imported) {
  const v1::ImportResponse& reply = imported.reply;
  if (reply.added() > 0) {
    for (const std::string& warning : imported.report.warnings) {
      Say(fmt::format("{}: warning: {}", name, warning));
    }
  }
  if (reply.has_excluded_job()) {
    Say(fmt::format("{}: {} had been excluded, and stay so as job {}", name,
                    Counted(reply.excluded_job().results(), "result"), reply.excluded_job().id()));
  }
  if (reply.duplicates() > 0) {
    const v1::Job& earlier = reply.earlier_job();
    Say(fmt::format(
        "{}: the history already has {}, as in job {}{}", name,
        Counted(reply.duplicates(), "result"), earlier.id(),
        earlier.excluded() ? ", which is excluded; `benchctl exclude --undo` takes it back" : ""));
  }
}

class ImportCommand : public Command {
 public:
  Usage Describe() override {
    return {"import",
            "Add results from Fleetmark, Google Benchmark, nvbench, BabelStream or HARP",
            {{"FILE", "", "Each is stored whole or not at all; - is standard input", &files_,
              /*required=*/true},
             {"--node", "NAME", "The node, where the file has none; else the file's name", &node_},
             {"--model", "MODEL", "The device's model, where the file has none", &defaults_.model},
             {"--backend", "B", "The backend, where the file has none", &backend_, false,
              BackendNames()},
             {"--precision", "P", "The precision, where the file has none", &precision_, false,
              PrecisionNames()},
             {"--date", "DATE", "When it was measured, where the file does not say", &date_},
             {"--tag", "TEXT", "A tag, where the file has none", &defaults_.tag}},
            {"benchctl import a100.txt mi210.txt",
             "benchctl import stream.out --node gpu07 --model MI100",
             "benchctl --db old.db results --format json | benchctl import -"}};
  }

  absl::StatusOr<ExitCode> Run(Session& session) override {
    RETURN_IF_ERROR(ReadFlags());
    const std::unique_ptr<RowWriter> writer =
        session.MakeWriter({{"file", "FILE", Column::Fit::kShorten},
                            {"format", "FORMAT"},
                            {"job", "JOB"},
                            {"added", "ADDED"},
                            {"duplicates", "DUPLICATES"}});
    ExitCode code = ExitCode::kOk;
    for (const std::string& name : files_) {
      const absl::StatusOr<ImportedFile> imported = SendFileForImport(name, defaults_, session);
      if (!imported.ok()) {
        code = ExitCodeFor(imported.status());
        // When the coordinator fails, the file may or may not be in, and trying again is safe.
        Say(fmt::format("benchctl: {}: {}{}", name, StdView(imported.status().message()),
                        code == ExitCode::kUsage ? " (nothing of it was imported)" : ""));
        if (code == ExitCode::kUsage) continue;
        break;
      }
      const v1::ImportResponse& reply = imported->reply;
      ExplainImport(name, *imported);
      writer->Add({ValidUtf8(name), imported->report.format,
                   reply.has_job() ? uint64_t{reply.job().id()} : Cell(), uint64_t{reply.added()},
                   uint64_t{reply.duplicates()}});
    }
    writer->Finish();
    return code;
  }

 private:
  absl::Status ReadFlags() {
    defaults_.model = ValidUtf8(Trimmed(defaults_.model));
    defaults_.tag = ValidUtf8(defaults_.tag);
    if (node_) {
      RETURN_IF_ERROR(At("--node", CheckNodeName(*node_)));
      defaults_.node = *node_;
    }
    if (backend_) {
      ASSIGN_OR_RETURN(defaults_.backend, ParseBackend(*backend_));
    }
    if (precision_) {
      ASSIGN_OR_RETURN(defaults_.precision, ParsePrecision(*precision_));
    }
    if (date_) {
      ASSIGN_OR_RETURN(const Moment moment, ParseMoment(*date_));
      defaults_.time = moment.time;
    }
    return absl::OkStatus();
  }

  std::vector<std::string> files_;
  std::optional<std::string> node_;
  std::optional<std::string> backend_;
  std::optional<std::string> precision_;
  std::optional<std::string> date_;
  ImportDefaults defaults_;
};

}  // namespace

std::unique_ptr<Command> MakeImportCommand() { return std::make_unique<ImportCommand>(); }

}  // namespace fleetmark
