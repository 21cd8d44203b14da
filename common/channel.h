#ifndef FLEETMARK_COMMON_CHANNEL_H_
#define FLEETMARK_COMMON_CHANNEL_H_

#include <grpcpp/channel.h>

#include <memory>

#include "common/connection.h"

namespace fleetmark {

// A channel that ignores proxies, notices a dead peer, redials well within a lease, and sends
// "authorization: Bearer TOKEN" with every call. It connects on first use, and shares nothing with
// earlier channels, so a new one dials at once however often they failed.
std::shared_ptr<grpc::Channel> OpenChannel(const Connection& connection);

}  // namespace fleetmark

#endif  // FLEETMARK_COMMON_CHANNEL_H_
