// One result in full, for people.
#pragma once

#include <ostream>

#include "fleetmark/v1/types.pb.h"

namespace fleetmark {

// Every field that is set, under its name in the API, so that a new field needs no code here.
void WriteResultSheet(const v1::Result& result, std::ostream& out, int terminal_width);

}  // namespace fleetmark
