#include "absl/time/clock.h"
#include "fleetmark/v1/history.grpc.pb.h"
#include "server/services/services.h"
#include "server/store/results.h"

namespace fleetmark {
namespace {

// The methods not named here take gRPC's synchronous form.
using HistoryBase = v1::History::WithCallbackMethod_ListResults<
    v1::History::WithCallbackMethod_GetResult<v1::History::Service>>;

class HistoryService : public HistoryBase {
 public:
  explicit HistoryService(const ServiceContext& context) : context_(context) {}

  grpc::ServerUnaryReactor* ListResults(grpc::CallbackServerContext* call,
                                        const v1::ListResultsRequest* request,
                                        v1::ListResultsResponse* response) override {
    return AnswerFromStore(context_, call, response, [request](Database& db) {
      return fleetmark::ListResults(db, *request, absl::Now());
    });
  }

  grpc::ServerUnaryReactor* GetResult(grpc::CallbackServerContext* call,
                                      const v1::GetResultRequest* request,
                                      v1::GetResultResponse* response) override {
    return AnswerFromStore(
        context_, call, response, [request](Database& db) -> absl::StatusOr<v1::GetResultResponse> {
          v1::GetResultResponse found;
          ASSIGN_OR_RETURN(*found.mutable_result(), fleetmark::GetResult(db, request->id()));
          return found;
        });
  }

 private:
  const ServiceContext context_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeHistoryService(const ServiceContext& context) {
  return std::make_unique<HistoryService>(context);
}

}  // namespace fleetmark
