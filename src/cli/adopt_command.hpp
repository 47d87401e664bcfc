#pragma once

#include "cli/command.hpp"

namespace drover::cli {

Command adopt_command(CommonOptions& common);

}  // namespace drover::cli
