#pragma once

#include <vector>

#include "cli/command.hpp"

// The commands that use the API. `common` is filled in before one runs, and must outlive it.
namespace drover::cli::remote {

/// `login`, `relogin`, `logout` and `context`.
std::vector<Command> login_commands(const CommonOptions& common);
Command account_command(const CommonOptions& common);
Command app_command(const CommonOptions& common);
Command appset_command(const CommonOptions& common);
Command proj_command(const CommonOptions& common);
Command repo_command(const CommonOptions& common);

}  // namespace drover::cli::remote
