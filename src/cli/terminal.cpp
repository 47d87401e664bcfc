#include "cli/terminal.hpp"

#include <iostream>
#include <map>

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/files.hpp"
#include "base/text.hpp"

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

std::string_view name_of(Severity severity) {
  return severity == Severity::Error ? "error" : "warning";
}

std::string format(const Diagnostic& diagnostic, size_t repeats, const Palette& paint) {
  const Location& location = diagnostic.location;
  const Style style = diagnostic.severity == Severity::Error ? Style::Red : Style::Yellow;
  std::string text = location.file.empty() ? "" : paint(Style::Bold, to_string(location) + ":") + " ";
  text += fmt::format("{}: {}\n", paint(style, name_of(diagnostic.severity)), paint(Style::Plain, diagnostic.message));
  if (!location.excerpt.empty()) {
    text += fmt::format("{:>5} | {}\n", location.line, paint(Style::Plain, replace_all(location.excerpt, "\t", " ")));
    text += fmt::format("      | {:{}}{}\n", "", std::max(location.column - 1, 0), paint(style, "^"));
  }
  for (const Note& note : diagnostic.trace) {
    const std::string place = to_string(note.location);
    text += fmt::format("      {}\n", paint(Style::Dim, place.empty() ? note.text : place + ": " + note.text));
  }
  if (repeats > 0) text += fmt::format("      {}\n", paint(Style::Dim, fmt::format("and {} more times", repeats)));
  if (!diagnostic.hint.empty()) text += fmt::format("      hint: {}\n", paint(Style::Plain, diagnostic.hint));
  return text;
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

void report(const Diagnostics& diagnostics) {
  std::map<std::pair<Location, std::string>, size_t> counts;
  for (const Diagnostic& diagnostic : diagnostics) ++counts[{diagnostic.location, diagnostic.message}];
  const Palette paint(stderr);
  for (const Diagnostic& diagnostic : diagnostics) {
    if (const auto first = counts.extract({diagnostic.location, diagnostic.message})) {
      write_errors(format(diagnostic, first.mapped() - 1, paint));
    }
  }
}

Value to_value(const Diagnostics& diagnostics) {
  Value list = Value::list();
  for (const Diagnostic& diagnostic : diagnostics) {
    Value entry = Value::map({{"message", diagnostic.message}, {"severity", name_of(diagnostic.severity)}});
    if (const Location& location = diagnostic.location; !location.file.empty()) {
      entry.set("file", location.file);
      entry.set("line", location.line);
      entry.set("column", location.column);
    }
    list.push_back(entry);
  }
  return list;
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
