#pragma once

#include <set>
#include <string>

#include "cli/command.hpp"
#include "value/diagnostic.hpp"

namespace drover::cli {

struct CheckReport {
  Diagnostics diagnostics;
  size_t applications = 0;
  size_t clusters = 0;
  size_t objects = 0;
  size_t silenced = 0;
  std::set<std::string> undescribed;  ///< the kinds that had no schema
};

/// To standard output, as text, JSON, SARIF or GitHub's annotations.
void print_report(const CheckReport& report, Format format);

}  // namespace drover::cli
