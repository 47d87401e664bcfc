#pragma once

#include <string_view>
#include <vector>

#include "gotemplate/syntax.hpp"

namespace drover::gotemplate {

struct Token {
  enum class Kind : uint8_t {
    Word,
    Field,
    Variable,
    Dot,
    Number,
    Character,
    String,
    Pipe,
    Open,
    Close,
    Comma,
    Declare,
    Assign,
    End,
  };

  Kind kind;
  bool after_space;
  std::string_view text;
};

/// Cuts a template into text and actions, applying trim marks and dropping comments.
class Lexer {
 public:
  Lexer(const Syntax& syntax, Position written_at);

  bool done() const { return at_ == text_.size(); }
  /// Up to the next action.
  std::string_view read_text();
  /// The tokens between the braces, then End. None for a comment.
  void read_action(std::vector<Token>& tokens);

  /// Where a piece of the template lies.
  Site site(std::string_view piece);
  [[noreturn]] void fail(std::string_view piece, const std::string& message);

 private:
  bool close_action();
  Token::Kind read_token();
  void skip_word();
  void skip_number();
  void skip_quoted();
  char peek(size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }

  const Source* source_;
  Position written_at_;
  std::string_view text_;
  size_t at_ = 0;
  // The line that `site` last found.
  size_t line_number_ = 1;
  size_t line_start_ = 0;
  size_t line_end_;
  // How far it has counted that line's characters, and how many there were.
  size_t counted_to_ = 0;
  size_t characters_ = 0;
};

}  // namespace drover::gotemplate
