#include "gotemplate/lexer.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/text.hpp"
#include "gotemplate/unicode.hpp"

namespace drover::gotemplate {
namespace {

bool is_blank(char c) {
  return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

}  // namespace

Lexer::Lexer(const Syntax& syntax, Position written_at)
    : source_(syntax.source.get()),
      written_at_(written_at),
      text_(source_ != nullptr ? source_->text() : syntax.text),
      line_end_(std::min(text_.find('\n'), text_.size())) {
  if (source_ != nullptr) at_ = line_start_ = text_.size() - without_bom(text_).size();
}

Site Lexer::site(std::string_view piece) {
  const size_t offset = piece.data() - text_.data();
  while (offset < line_start_) {
    line_end_ = line_start_ - 1;
    line_start_ = text_.substr(0, line_end_).rfind('\n') + 1;
    --line_number_;
  }
  while (offset > line_end_) {
    line_start_ = line_end_ + 1;
    line_end_ = std::min(text_.find('\n', line_start_), text_.size());
    ++line_number_;
  }
  const std::string_view line = text_.substr(line_start_, line_end_ - line_start_);
  if (source_ == nullptr) return {written_at_, line};
  constexpr size_t widest = 4096;
  const auto starts_character = [](char c) { return (c & 0xC0) != 0x80; };
  const size_t end = std::min(offset, line_start_ + widest);
  if (counted_to_ <= line_start_ || counted_to_ > end) {
    counted_to_ = line_start_;
    characters_ = 0;
  }
  characters_ += std::ranges::count_if(text_.substr(counted_to_, end - counted_to_), starts_character);
  counted_to_ = end;
  return {source_->position(line_number_, characters_ + 1), line};
}

void Lexer::fail(std::string_view piece, const std::string& message) {
  throw Error(site(piece).position, "invalid template: {}", message);
}

std::string_view Lexer::read_text() {
  const size_t start = at_;
  at_ = std::min(text_.find("{{", at_), text_.size());
  size_t end = at_;
  if (peek(2) == '-' && is_blank(peek(3))) {
    while (end > start && is_blank(text_[end - 1])) --end;
  }
  return text_.substr(start, end - start);
}

bool Lexer::close_action() {
  const bool trims = is_blank(peek()) && peek(1) == '-' && peek(2) == '}' && peek(3) == '}';
  if (!trims && (peek() != '}' || peek(1) != '}')) return false;
  at_ += trims ? 4 : 2;
  while (trims && is_blank(peek())) ++at_;
  return true;
}

void Lexer::read_action(std::vector<Token>& tokens) {
  tokens.clear();
  const std::string_view opening = text_.substr(at_, 2);
  at_ += peek(2) == '-' && is_blank(peek(3)) ? 4 : 2;
  if (peek() == '/' && peek(1) == '*') {
    const size_t end = text_.find("*/", at_ + 2);
    if (end == std::string_view::npos) fail(opening, "unclosed comment");
    at_ = end + 2;
    if (!close_action()) fail(text_.substr(end), "comment ends before closing delimiter");
    return;
  }
  for (bool after_space = false;;) {
    const size_t start = at_;
    if (close_action()) return tokens.push_back({Token::Kind::End, after_space, text_.substr(start, 2)});
    if (done()) fail(opening, "unclosed action");
    if (tokens.size() > max_action_tokens)
      fail(opening, fmt::format("an action has more than {} words", max_action_tokens));
    if (is_blank(peek())) {
      ++at_;
      after_space = true;
      continue;
    }
    const Token::Kind kind = read_token();
    tokens.push_back({kind, std::exchange(after_space, false), text_.substr(start, at_ - start)});
  }
}

Token::Kind Lexer::read_token() {
  using enum Token::Kind;
  const size_t start = at_;
  const char first = peek();
  if (const size_t index = std::string_view("|(),=").find(first); index != std::string_view::npos) {
    ++at_;
    return std::array{Pipe, Open, Close, Comma, Assign}.at(index);
  }
  if (first == ':') {
    if (peek(1) != '=') fail(text_.substr(at_), "expected :=");
    at_ += 2;
    return Declare;
  }
  if (first == '"' || first == '`' || first == '\'') {
    skip_quoted();
    return first == '\'' ? Character : String;
  }
  if (first == '+' || first == '-' || is_ascii_digit(first) || (first == '.' && is_ascii_digit(peek(1)))) {
    skip_number();
    return Number;
  }
  if (first == '$' || first == '.') ++at_;
  skip_word();
  if (at_ == start || (!done() && !is_blank(peek()) && !contains(".,|:()", text_.substr(at_, 1)) &&
                       (peek() != '}' || peek(1) != '}'))) {
    fail(text_.substr(at_),
         fmt::format("bad character U+{:04X}", static_cast<uint32_t>(first_rune(text_.substr(at_)).code)));
  }
  if (first == '.') return at_ == start + 1 ? Dot : Field;
  return first == '$' ? Variable : Word;
}

void Lexer::skip_word() {
  while (!done()) {
    const Rune rune = first_rune(text_.substr(at_));
    if (rune.code != '_' && !is_letter(rune.code) && !is_digit(rune.code)) return;
    at_ += rune.size;
  }
}

void Lexer::skip_number() {
  for (char last = text_[at_++];; last = text_[at_++]) {
    const bool exponent_sign = (peek() == '+' || peek() == '-') && contains("eEpP", {&last, 1});
    if (!exponent_sign && peek() != '.' && peek() != '_' && !is_ascii_digit(peek()) && !is_ascii_letter(peek())) return;
  }
}

void Lexer::skip_quoted() {
  const std::string_view opening = text_.substr(at_, 1);
  const char quote = text_[at_++];
  for (; !done() && peek() != quote; ++at_) {
    if (quote == '`') continue;
    if (peek() == '\\' && at_ + 1 < text_.size()) ++at_;
    if (peek() == '\n') break;
  }
  if (peek() != quote) fail(opening, "unterminated quoted string");
  ++at_;
}

}  // namespace drover::gotemplate
