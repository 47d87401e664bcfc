#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"

namespace drover::cli {

/// The first argument with which the shells' scripts ask what may come next.
constexpr std::string_view completion_request = "__complete";

/// What the last of `words` may become, one a line, with a tab before its description. Empty where a file may come.
std::string complete(const std::vector<Command>& commands, const Flags& shared, const Flags& of_api,
                     const std::vector<std::string>& words);

Command completion_command();

}  // namespace drover::cli
