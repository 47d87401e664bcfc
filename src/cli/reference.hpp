#pragma once

#include "cli/command.hpp"

namespace drover::cli {

/// Prints docs/cli.md or the man page, from the commands' own data. It is left out of the help.
Command reference_command(CommonOptions& common);

}  // namespace drover::cli
