#pragma once

#include <vector>

#include "cli/command.hpp"

namespace drover::cli {

/// Runs the command that the arguments choose, and answers the exit status.
int run_command_line(int argc, char** argv, const std::vector<Command>& commands, CommonOptions& common);

}  // namespace drover::cli
