#pragma once

#include <string>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "review/report.hpp"

namespace drover::cli {

/// GitHub takes 65,536 characters in a comment, and GitLab more. The rest is for a pipeline's own words.
constexpr size_t max_markdown_bytes = 60'000;

std::string format_text(const review::Report& report, bool complete, const Palette& paint);
/// It has the errors too, since nobody sees standard error in a comment. Users' text is all in code.
std::string format_markdown(const review::Report& report, const Diagnostics& diagnostics);
Value format_json(const review::Report& report, const Diagnostics& diagnostics);

/// The report to standard output, and the diagnostics to standard error.
void print_report(const review::Report& plan, const Diagnostics& diagnostics, Format format);

}  // namespace drover::cli
