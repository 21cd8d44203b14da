#pragma once

namespace fleetmark {

// Carries out workerd's order, as fleetmark/runner/pipe.proto describes, and ends the process.
[[noreturn]] void ServeOrder();

}  // namespace fleetmark
