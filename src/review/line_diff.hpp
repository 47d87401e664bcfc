#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace drover::review {

using Lines = std::span<const std::string_view>;

/// Lines that give way to others. Both are parts of the texts that were compared.
struct Hunk {
  Lines removed;
  Lines added;
};

/// In order, and with unchanged lines between them. The texts are aligned on the lines that each has once.
std::vector<Hunk> diff_lines(Lines before, Lines after);

}  // namespace drover::review
