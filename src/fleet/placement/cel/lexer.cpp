#include "fleet/placement/cel/lexer.hpp"

#include <charconv>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.hpp"
#include "gotemplate/unicode.hpp"

namespace drover::fleet::placement::cel {
namespace {

class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}

  Token next() {
    static const RE2 blank(R"((?:\s|//[^\n]*)+)");
    static const RE2 opening(R"((?i:r|b|br|rb)?(?:"""|'''|"|'))");
    static const RE2 name(R"([A-Za-z_]\w*)");
    static const RE2 real(R"(\d*\.\d+(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+)");
    static const RE2 whole(R"((?:0x[[:xdigit:]]+|\d+)[uU]?)");
    static const RE2 symbol(R"([=!<>]=|&&|\|\||[-+*/%<>!?:.,(){}\[\]])");
    take(blank);
    start_ = at_;
    if (at_ == text_.size()) return token(Token::Kind::End);
    if (take(opening)) return token(Token::Kind::Literal, read_string());
    if (take(name)) return read_word();
    if (take(real)) return token(Token::Kind::Literal, read_number<double>(taken()));
    if (take(whole)) return token(Token::Kind::Literal, read_integer());
    if (take(symbol)) return token(Token::Kind::Symbol);
    const std::string_view rest = text_.substr(at_);
    throw Refusal(at_, fmt::format("unexpected {}", printable(rest.substr(0, gotemplate::first_rune(rest).size))));
  }

 private:
  bool take(const RE2& pattern) {
    re2::StringPiece rest(text_.substr(at_));
    if (!RE2::Consume(&rest, pattern)) return false;
    at_ = text_.size() - rest.size();
    return true;
  }

  std::string_view taken() const { return text_.substr(start_, at_ - start_); }
  Token token(Token::Kind kind, Value value = {}) const { return {kind, taken(), start_, std::move(value)}; }

  Token read_word() const {
    if (taken() == "true" || taken() == "false") return token(Token::Kind::Literal, taken() == "true");
    if (taken() == "null") return token(Token::Kind::Literal);
    return token(taken() == "in" ? Token::Kind::Symbol : Token::Kind::Name);
  }

  template <class Number, class... Base>
  Number read_number(std::string_view digits, Base... base) const {
    Number number{};
    if (std::from_chars(digits.begin(), digits.end(), number, base...).ec == std::errc()) return number;
    throw Refusal(start_, fmt::format("the number {} is out of range", taken()));
  }

  int64_t read_integer() const {
    if (to_lower(taken()).ends_with('u')) throw Refusal(start_, "the type uint is not implemented");
    return taken().starts_with("0x") ? read_number<int64_t>(taken().substr(2), 16) : read_number<int64_t>(taken(), 10);
  }

  std::string read_string() {
    const std::string opening = to_lower(taken());
    if (contains(opening, "b")) throw Refusal(start_, "the type bytes is not implemented");
    const bool raw = opening.starts_with('r');
    const std::string_view quote = std::string_view(opening).substr(raw ? 1 : 0);
    std::string value;
    while (!text_.substr(at_).starts_with(quote)) {
      if (at_ == text_.size() || (quote.size() == 1 && text_[at_] == '\n')) {
        throw Refusal(start_, "this string is not closed");
      }
      if (text_[at_] == '\\' && !raw) {
        gotemplate::append_rune(value, read_escape());
      } else {
        value += text_[at_++];
      }
    }
    at_ += quote.size();
    return value;
  }

  char32_t read_escape() {
    static const RE2 simple(R"(\\[abfnrtv\\?"'`])");
    static const RE2 hex(R"(\\(?:[xX][[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}))");
    static const RE2 octal(R"(\\[0-3][0-7]{2})");
    const size_t backslash = at_;
    if (take(simple)) {
      const size_t control = std::string_view("abfnrtv").find(text_[at_ - 1]);
      return static_cast<unsigned char>(control == std::string_view::npos ? text_[at_ - 1] : "\a\b\f\n\r\t\v"[control]);
    }
    if (take(octal)) return read_number<uint32_t>(text_.substr(backslash + 1, 3), 8);
    if (take(hex)) {
      const auto code = read_number<uint32_t>(text_.substr(backslash + 2, at_ - backslash - 2), 16);
      if (code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF)) return code;
    }
    throw Refusal(backslash, "this is not an escape sequence: write \\\\ for a backslash, or use r\"...\"");
  }

  std::string_view text_;
  size_t start_ = 0;
  size_t at_ = 0;
};

}  // namespace

std::vector<Token> tokenize(std::string_view text) {
  Lexer lexer(text);
  std::vector<Token> tokens{lexer.next()};
  while (tokens.back().kind != Token::Kind::End) tokens.push_back(lexer.next());
  return tokens;
}

}  // namespace drover::fleet::placement::cel
