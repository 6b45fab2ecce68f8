#pragma once

#include "app/commands/command.hpp"

namespace tessera {

/// Collective. Checks and runs one task into its output file, and removes what killed runs towards that file have left.
Outcome run_to_file(const Job& job, engine::Context& context, const Invocation& invocation);

}  // namespace tessera
