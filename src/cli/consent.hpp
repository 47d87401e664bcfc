#pragma once

#include <iostream>
#include <string>
#include <string_view>

#include "base/text.hpp"
#include "cli/terminal.hpp"

namespace drover::cli {

/// Asks on standard error, and throws Error unless the answer is "yes".
inline void require_consent(std::string_view question) {
  finish_output();
  std::cerr << '\n' << printable(question) << " Only \"yes\" goes ahead: ";
  std::string answer;
  if (!std::getline(std::cin, answer)) std::cerr << '\n';
  if (trim(answer) == "yes") return;
  throw Error(Diagnostic{.message = "nothing was changed", .hint = "--yes goes ahead without asking"});
}

}  // namespace drover::cli
