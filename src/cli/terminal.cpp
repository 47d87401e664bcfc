#include "cli/terminal.hpp"

#include <algorithm>
#include <iostream>
#include <map>

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "fleet/causes.hpp"

namespace drover::cli {
namespace {

constexpr std::string_view clear_line = "\r\x1B[K";

bool is_terminal(std::FILE* stream) {
  return isatty(fileno(stream)) != 0 && environment("TERM") != "dumb";
}

void write_errors(std::string_view text) {
  std::fflush(stdout);
  std::fwrite(text.data(), 1, text.size(), stderr);
}

/// The width of the key or word that starts at the column.
size_t token_width(std::string_view line, int column) {
  const auto is_continuation = [](char c) { return (c & 0xC0) == 0x80; };
  for (; column > 1 && !line.empty(); --column) {
    line.remove_prefix(std::find_if_not(line.begin() + 1, line.end(), is_continuation) - line.begin());
  }
  std::string_view token = line.substr(0, line.find_first_of(" \t,]}"));
  if (token.ends_with(':')) token.remove_suffix(1);
  return std::max<size_t>(token.size() - std::ranges::count_if(token, is_continuation), 1);
}

std::string format_excerpt(const Location& location, const Palette& paint) {
  return fmt::format("{:>5} | {}\n", location.line, paint(Style::Plain, replace_all(location.excerpt, "\t", " ")));
}

}  // namespace

Palette::Palette(std::FILE* stream) : enabled_(is_terminal(stream) && environment("NO_COLOR").empty()) {}

std::string Palette::operator()(Style style, std::string_view text) const {
  if (!enabled_ || style == Style::Plain) return printable(text);
  return fmt::format("\x1B[{}m{}\x1B[0m", static_cast<int>(style), printable(text));
}

void print(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
}

bool finish_output() {
  std::cout.flush();
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return true;
  if (errno != EPIPE) report({error_at({}, "cannot write to standard output")});
  return false;
}

std::string to_string(const Note& note) {
  return note.location.file.empty() ? note.text : to_string(note.location) + ": " + note.text;
}

std::string format_diagnostic(const Diagnostic& diagnostic, const Palette& paint) {
  const Location& location = diagnostic.location;
  const bool is_error = diagnostic.severity == Severity::Error;
  const Style style = is_error ? Style::Red : Style::Yellow;
  std::string text = location.file.empty() ? "" : paint(Style::Bold, to_string(location) + ":") + " ";
  text += fmt::format("{}: {}", paint(style, name_of(diagnostic.severity)), paint(Style::Plain, diagnostic.message));
  text += is_error || diagnostic.rule.empty() ? "\n" : paint(Style::Dim, " [" + diagnostic.rule + "]") + "\n";
  if (!location.excerpt.empty()) {
    const int column = location.excerpt.ends_with(" ***")
                           ? std::min(location.column, static_cast<int>(location.excerpt.size()) - 2)
                           : location.column;
    const std::string marks(token_width(location.excerpt, column), '^');
    text += format_excerpt(location, paint);
    text += fmt::format("      | {:{}}{}\n", "", std::max(column - 1, 0), paint(style, marks));
  }
  for (const Note& note : diagnostic.trace) text += fmt::format("      {}\n", paint(Style::Dim, to_string(note)));
  if (!diagnostic.hint.empty()) text += fmt::format("      hint: {}\n", paint(Style::Plain, diagnostic.hint));
  return text;
}

std::string format_note(const Note& note, const Palette& paint) {
  const Location& location = note.location;
  const std::string place = location.file.empty() ? "" : paint(Style::Bold, to_string(location) + ":") + " ";
  return fmt::format("  {}{}\n{}", place, paint(Style::Plain, note.text),
                     location.excerpt.empty() ? "" : "  " + format_excerpt(location, paint));
}

Diagnostics each_once(const Diagnostics& diagnostics) {
  std::map<std::pair<Location, std::string>, size_t> counts;
  for (const Diagnostic& diagnostic : diagnostics) ++counts[{diagnostic.location, fleet::pattern_of(diagnostic)}];
  Diagnostics distinct;
  for (const Diagnostic& diagnostic : diagnostics) {
    const auto first = counts.extract({diagnostic.location, fleet::pattern_of(diagnostic)});
    if (!first) continue;
    distinct.push_back(diagnostic);
    if (first.mapped() > 1) distinct.back().trace.push_back({{}, "and " + count_of(first.mapped() - 1, "more time")});
  }
  return distinct;
}

void report(const Diagnostics& diagnostics) {
  const Palette paint(stderr);
  for (const Diagnostic& diagnostic : each_once(diagnostics)) {
    if (!is_silenced(diagnostic)) write_errors(format_diagnostic(diagnostic, paint));
  }
}

ProgressLine::ProgressLine() : enabled_(is_terminal(stderr)) {}

ProgressLine::~ProgressLine() {
  if (enabled_) write_errors(clear_line);
}

void ProgressLine::show(std::string text) {
  if (!enabled_) return;
  text_ = std::move(text);
  if (!next_draw_) next_draw_ = net::after(Duration(50), [this] { draw(); });
}

void ProgressLine::draw() {
  next_draw_.reset();
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  write_errors(std::string(clear_line) + printable(text_).substr(0, size.ws_col > 1 ? size.ws_col - 1 : 79));
}

}  // namespace drover::cli
