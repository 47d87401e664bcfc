#pragma once

#include <functional>
#include <string>

#include "cli/remote/group.hpp"

// What the subcommands of `drover proj` share.
namespace drover::cli::remote {

/// Changes a project's spec, and answers what to print once that is stored, or "".
using SpecChange = std::function<std::string(Value& spec)>;

/// Starts again if somebody else changes the project meanwhile. Writes nothing if the spec stays as it is.
void change_project(Client& client, const std::string& name, const SpecChange& change);

Flag project_argument(const CommonOptions& common, std::string& target);

/// Parts of `drover proj`.
Command proj_list_commands(const CommonOptions& common);
Command proj_role_command(const CommonOptions& common);
Command proj_windows_command(const CommonOptions& common);

}  // namespace drover::cli::remote
