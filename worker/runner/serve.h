#ifndef FLEETMARK_WORKER_RUNNER_SERVE_H_
#define FLEETMARK_WORKER_RUNNER_SERVE_H_

namespace fleetmark {

// Carries out workerd's order, as fleetmark/runner/pipe.proto describes, and ends the process.
[[noreturn]] void ServeOrder();

}  // namespace fleetmark

#endif  // FLEETMARK_WORKER_RUNNER_SERVE_H_
