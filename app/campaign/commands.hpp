#pragma once

#include "app/commands/command.hpp"

namespace tessera {

Command plan_command();
Command run_command();
Command submit_command();
Command cancel_command();
Command status_command();
Command summarize_command();
Command clean_command();
Command find_command();

}  // namespace tessera
