// Puts every RPC behind the authenticator, so that no handler has to remember to ask.
#pragma once

#include <memory>
#include <string>

#include "grpcpp/grpcpp.h"
#include "server/security/authenticator.h"

namespace fleetmark {

// Makes `credentials` refuse a call, before its handler sees it, unless the caller's role is the
// one listed for its method. A method that is not listed is refused to everyone. Also makes the
// server end a stream when its token is revoked.
void InstallGate(Authenticator& authenticator, grpc::ServerCredentials& credentials,
                 grpc::ServerBuilder& builder);

// The call's Authorization header, or nothing.
std::string AuthorizationOf(const grpc::ServerContextBase& context);

}  // namespace fleetmark
