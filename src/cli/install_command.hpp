#pragma once

#include "cli/command.hpp"

namespace drover::cli {

Command install_command(CommonOptions& common);

}  // namespace drover::cli
