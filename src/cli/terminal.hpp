#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

#include "net/coordination.hpp"
#include "value/diagnostic_json.hpp"
#include "value/value.hpp"

namespace drover::cli {

enum class Style : uint8_t { Plain = 0, Bold = 1, Dim = 2, Red = 31, Green = 32, Yellow = 33 };

/// Styles text for a terminal, unless NO_COLOR is set. Control characters in it are always spelled out.
class Palette {
 public:
  explicit Palette(std::FILE* stream);
  std::string operator()(Style style, std::string_view text) const;

 private:
  bool enabled_;
};

/// To standard output.
void print(std::string_view text);
/// False if some of the output could not be written.
bool finish_output();

/// "file:line:column: text".
std::string to_string(const Note& note);
/// These end in a line break, and quote the source line.
std::string format_diagnostic(const Diagnostic& diagnostic, const Palette& paint);
std::string format_note(const Note& note, const Palette& paint);

/// Those with one cause become one, with a count.
Diagnostics each_once(const Diagnostics& diagnostics);
/// To standard error, each once, unless a comment silences it.
void report(const Diagnostics& diagnostics);

/// One line on standard error that rewrites itself. It shows only on a terminal.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void show(std::string text);

 private:
  void draw();

  bool enabled_;
  std::string text_;
  net::Subscription next_draw_;
};

}  // namespace drover::cli
