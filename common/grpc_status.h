#ifndef FLEETMARK_COMMON_GRPC_STATUS_H_
#define FLEETMARK_COMMON_GRPC_STATUS_H_

#include <grpcpp/support/status.h>

#include "absl/status/status.h"

namespace fleetmark {

// The message is made valid UTF-8 and cut to a length that gRPC will carry.
grpc::Status ToGrpcStatus(const absl::Status& status);

absl::Status FromGrpcStatus(const grpc::Status& status);

}  // namespace fleetmark

#endif  // FLEETMARK_COMMON_GRPC_STATUS_H_
