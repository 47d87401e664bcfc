#include "base/glob.hpp"

#include <stdexcept>
#include <string>

#include <fmt/format.h>
#include <re2/re2.h>

namespace drover {
namespace {

std::string to_expression(std::string_view pattern, Glob::Syntax syntax) {
  const bool extended = syntax != Glob::Syntax::Path;
  const std::string any = syntax == Glob::Syntax::Text ? "." : "[^/]";
  std::string result = "(?s)";
  int open_braces = 0;
  bool in_class = false;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const char c = pattern[i];
    const std::string_view rest = pattern.substr(i + 1);
    if (c == '\\') {
      result += rest.empty() ? "\\" : RE2::QuoteMeta(pattern.substr(++i, 1));
    } else if (in_class && (c == '-' || c == ']')) {
      in_class = c == '-';
      result += c;
    } else if (!in_class && c == '[') {
      in_class = true;
      const bool negated = rest.starts_with(extended ? '!' : '^');
      result += negated ? "[^" : "[";
      if (negated) ++i;
    } else if (!in_class && c == '*') {
      result += extended && rest.starts_with('*') ? ".*" : any + "*";
    } else if (!in_class && c == '?') {
      result += any;
    } else if (!in_class && extended && c == '{') {
      ++open_braces;
      result += "(?:";
    } else if (!in_class && open_braces > 0 && (c == ',' || c == '}')) {
      if (c == '}') --open_braces;
      result += c == ',' ? '|' : ')';
    } else {
      result += RE2::QuoteMeta(pattern.substr(i, 1));
    }
  }
  return result;
}

}  // namespace

Glob::Glob(std::string_view pattern, Syntax syntax)
    : expression_(std::make_shared<RE2>(to_expression(pattern, syntax), RE2::Quiet)) {
  if (!expression_->ok()) throw std::invalid_argument(fmt::format("\"{}\" is not a valid wildcard pattern", pattern));
}

bool Glob::matches(std::string_view text) const {
  return RE2::FullMatch(text, *expression_);
}

}  // namespace drover
