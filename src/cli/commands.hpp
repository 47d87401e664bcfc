#pragma once

#include "cli/command.hpp"

// The commands. `common` is filled in before one runs, and must outlive it.
namespace drover::cli {

Command render_command(CommonOptions& common);

Command expand_command(CommonOptions& common);
Command check_command(CommonOptions& common);
Command explain_command(CommonOptions& common);

Command plan_command(CommonOptions& common);
Command show_command(CommonOptions& common);
Command apply_command(CommonOptions& common);

Command import_command(CommonOptions& common);

Command serve_command(CommonOptions& common);
Command approve_command(CommonOptions& common);
Command hold_command(CommonOptions& common);
Command release_command(CommonOptions& common);
Command rollout_command(CommonOptions& common);

Command cluster_command(CommonOptions& common);

Command sandbox_command();

/// In the order of the help.
std::vector<Command> all_commands(CommonOptions& common);

}  // namespace drover::cli
