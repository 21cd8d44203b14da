#include "client/commands/all.h"

namespace fleetmark {

std::vector<std::unique_ptr<Command>> AllCommands() {
  std::vector<std::unique_ptr<Command>> commands;
  commands.push_back(MakeCancelCommand());
  commands.push_back(MakeJobsCommand());
  return commands;
}

}  // namespace fleetmark
