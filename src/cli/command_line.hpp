#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"

namespace drover::cli {

std::string_view version();

struct ProgramOptions {
  bool version = false;
  std::string format;
};

/// The flags that go with any command, or with none.
Flags program_flags(ProgramOptions& program, CommonOptions& common);

/// Runs the command that the arguments choose, and answers the exit status.
int run_command_line(int argc, char** argv, const std::vector<Command>& commands, CommonOptions& common);

}  // namespace drover::cli
