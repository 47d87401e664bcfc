#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/text.hpp"
#include "gotemplate/bindings.hpp"
#include "gotemplate/lexer.hpp"
#include "gotemplate/literals.hpp"
#include "gotemplate/syntax.hpp"
#include "gotemplate/unicode.hpp"

namespace drover::gotemplate {
namespace {

using Op = Expression::Kind;
using enum Token::Kind;

constexpr Expression dot{.kind = Op::Dot};

class Parser {
 public:
  Parser(Syntax& syntax, Position written_at, const Functions& functions)
      : syntax_(syntax), arena_(syntax.arena), functions_(functions), lexer_(syntax, written_at) {}

  void parse_file() {
    syntax_.root.body = parse_list();
    if (!tokens_.empty()) unexpected(peek());
    syntax_.root.slots = scope_.slots;
  }

 private:
  struct Scope {
    Bindings bindings;
    uint32_t slots = 1;
    int loops = 0;
  };
  struct Targets {
    std::array<Token, 2> names{};
    size_t count = 0;
    bool assigns = false;
  };

  const Token& peek(size_t ahead = 0) const { return tokens_[std::min(next_ + ahead, tokens_.size() - 1)]; }
  Token take() { return tokens_[std::min(next_++, tokens_.size() - 1)]; }
  bool at_word(std::string_view word) const { return peek().kind == Word && peek().text == word; }
  void expect(Token::Kind kind) {
    if (const Token token = take(); token.kind != kind) unexpected(token);
  }
  [[noreturn]] void unexpected(const Token& token) {
    lexer_.fail(token.text, token.kind == End      ? "unexpected end of action"
                            : token.kind == String ? "unexpected string"
                                                   : fmt::format("unexpected {}", token.text));
  }
  void descend(const Token& token) {
    if (++depth_ > max_nesting) lexer_.fail(token.text, fmt::format("nested more than {} levels deep", max_nesting));
  }

  /// Moves what was pushed since `mark` into the arena.
  template <class T>
  std::span<const T> settle(std::vector<T>& stack, size_t mark) {
    const auto settled = arena_.copy(std::span<const T>(stack).subspan(mark));
    stack.resize(mark);
    return settled;
  }

  /// Stops at `end` or `else`, or at the end of the text with no tokens.
  std::span<const Statement> parse_list() {
    const size_t mark = statements_.size();
    while (true) {
      if (const std::string_view text = lexer_.read_text(); !text.empty()) {
        statements_.push_back({.text = text, .site = lexer_.site(text)});
      }
      tokens_.clear();
      next_ = 0;
      if (lexer_.done()) break;
      lexer_.read_action(tokens_);
      if (tokens_.empty()) continue;
      if (at_word("end") || at_word("else")) break;
      if (at_word("define") && depth_ == 0) {
        const Token keyword = take();
        const std::string_view name = parse_name();
        expect(End);
        parse_definition(keyword, name);
      } else {
        statements_.push_back(parse_action());
      }
    }
    return settle(statements_, mark);
  }

  void expect_end(const Token& opening) {
    if (tokens_.empty()) lexer_.fail(opening.text, fmt::format("this {} has no end", opening.text));
    if (!at_word("end")) unexpected(peek());
    take();
    expect(End);
  }

  std::string_view parse_name() {
    if (peek().kind != String) unexpected(peek());
    return parse_string(take());
  }

  void parse_definition(const Token& keyword, std::string_view name) {
    descend(keyword);
    Scope outer = std::exchange(scope_, {});
    const auto body = parse_list();
    expect_end(keyword);
    const Tree* tree = arena_.make(Tree{body, scope_.slots});
    scope_ = std::move(outer);
    --depth_;
    const Tree*& known = syntax_.definitions[name];
    if (known == nullptr || known->blank()) {
      known = tree;
    } else if (!tree->blank()) {
      lexer_.fail(keyword.text, fmt::format("multiple definition of template \"{}\"", name));
    }
  }

  Statement parse_action() {
    if (at_word("if") || at_word("with") || at_word("range")) return parse_control();
    Statement statement{.site = lexer_.site(peek().text)};
    if (at_word("break") || at_word("continue")) {
      const Token keyword = take();
      if (scope_.loops == 0) lexer_.fail(keyword.text, fmt::format("{} outside range", keyword.text));
      expect(End);
      statement.kind = keyword.text == "break" ? Statement::Kind::Break : Statement::Kind::Continue;
    } else if (at_word("template") || at_word("block")) {
      const Token keyword = take();
      statement.kind = Statement::Kind::Call;
      statement.text = parse_name();
      if (peek().kind != End || keyword.text == "block") statement.value = arena_.make(parse_pipeline(End));
      if (keyword.text == "block") parse_definition(keyword, statement.text);
    } else {
      const bool stores = peek().kind == Variable && (peek(1).kind == Declare || peek(1).kind == Assign);
      statement.kind = stores ? Statement::Kind::Evaluate : Statement::Kind::Print;
      statement.value = arena_.make(parse_pipeline(End));
    }
    return statement;
  }

  /// Reads `else if` in a loop, since a long chain is not deep nesting.
  Statement parse_control() {
    const Token keyword = peek();
    descend(keyword);
    const size_t outer_bindings = scope_.bindings.size();
    const size_t mark = statements_.size();
    while (true) {
      statements_.push_back(parse_branch());
      if (tokens_.empty() || !at_word("else")) break;
      take();
      if (keyword.text != "range" && at_word(keyword.text)) continue;
      expect(End);
      const auto otherwise = parse_list();
      statements_.back().otherwise = otherwise;
      break;
    }
    expect_end(keyword);
    while (statements_.size() > mark + 1) {
      const auto chained = settle(statements_, statements_.size() - 1);
      statements_.back().otherwise = chained;
    }
    scope_.bindings.forget(outer_bindings);
    --depth_;
    const Statement first = statements_.back();
    statements_.pop_back();
    return first;
  }

  Statement parse_branch() {
    const Token keyword = take();
    Statement branch{.site = lexer_.site(keyword.text)};
    const int loops = keyword.text == "range" ? 1 : 0;
    if (loops != 0) {
      const Targets targets = parse_targets(2);
      Expression value = parse_commands(End);
      for (const Token& name : std::span(targets.names).first(targets.count)) {
        value = store(name, targets.assigns, value);
        branch.key_slot = std::exchange(branch.item_slot, value.slot);
      }
      branch.kind = Statement::Kind::Range;
      branch.value = arena_.make(value);
    } else {
      branch.kind = keyword.text == "if" ? Statement::Kind::If : Statement::Kind::With;
      branch.value = arena_.make(parse_pipeline(End));
    }
    const size_t bindings = scope_.bindings.size();
    scope_.loops += loops;
    branch.body = parse_list();
    scope_.loops -= loops;
    scope_.bindings.expire(bindings);
    return branch;
  }

  Targets parse_targets(size_t most) {
    Targets targets;
    if (peek().kind != Variable || (peek(1).kind != Declare && peek(1).kind != Assign && peek(1).kind != Comma)) {
      return targets;
    }
    Token after{};
    do {
      if (peek().kind != Variable || targets.count == most) unexpected(peek());
      scope_.bindings.declare(peek().text, Statement::no_slot);
      targets.names.at(targets.count++) = take();
      after = take();
    } while (after.kind == Comma);
    if (after.kind != Declare && after.kind != Assign) unexpected(after);
    targets.assigns = after.kind == Assign;
    return targets;
  }

  Expression invalid(Site site, const std::string& message) {
    return {.kind = Op::Invalid, .constant = Datum::view(arena_.copy(message)), .site = site};
  }

  Expression variable(const Token& name) {
    const std::optional<uint32_t> slot = scope_.bindings.slot_of(name.text);
    if (slot && *slot != Statement::no_slot)
      return {.kind = Op::Variable, .slot = *slot, .site = lexer_.site(name.text)};
    const std::string message = fmt::format("undefined variable {}", name.text);
    if (!slot) lexer_.fail(name.text, message);
    return invalid(lexer_.site(name.text), message);
  }

  Expression store(const Token& name, bool assigns, const Expression& value) {
    if (!assigns) scope_.bindings.declare(name.text, scope_.slots++);
    Expression target = variable(name);
    if (target.kind == Op::Variable) target.kind = Op::Store;
    target.base = arena_.make(value);
    return target;
  }

  Expression parse_pipeline(Token::Kind closer) {
    const Targets targets = parse_targets(1);
    const Expression value = parse_commands(closer);
    return targets.count == 0 ? value : store(targets.names[0], targets.assigns, value);
  }

  Expression parse_commands(Token::Kind closer) {
    if (peek().kind == closer) lexer_.fail(peek().text, "missing value");
    Expression value = parse_command(nullptr);
    while (peek().kind == Pipe) {
      take();
      if (peek().kind != closer) value = parse_command(&value);
    }
    expect(closer);
    return value;
  }

  Expression parse_command(const Expression* piped) {
    const Token first = peek();
    Expression head = parse_operand();
    const bool grouped = head.ends_command;
    if (piped != nullptr && !grouped && (head.kind == Op::Constant || head.kind == Op::Dot)) {
      lexer_.fail(first.text, "non executable command in pipeline");
    }
    const size_t mark = expressions_.size();
    while (peek().kind != Pipe && peek().kind != Close && peek().kind != End) {
      if (!peek().after_space) unexpected(peek());
      expressions_.push_back(parse_operand());
    }
    if (piped != nullptr) expressions_.push_back(*piped);
    if (expressions_.size() > mark) {
      head.arguments = settle(expressions_, mark);
      head.piped = piped != nullptr;
      if (grouped || (head.function == nullptr && head.kind != Op::Fields)) {
        return invalid(head.site, "can't give argument to non-function");
      }
    }
    if (first.kind == Word && first.text == "nil") return invalid(head.site, "nil is not a command");
    head.ends_command = true;
    return head;
  }

  Expression parse_operand() {
    const Token first = peek();
    const Expression* base = &dot;
    if (first.kind != Field) {
      const Expression term = parse_term();
      if (peek().kind != Field || peek().after_space) return term;
      if (first.kind != Open && (term.kind == Op::Constant || term.kind == Op::Dot)) unexpected(peek());
      base = arena_.make(term);
    }
    do {
      names_.push_back(take().text.substr(1));
    } while (peek().kind == Field && !peek().after_space);
    return {.kind = Op::Fields, .base = base, .fields = settle(names_, 0), .site = lexer_.site(first.text)};
  }

  Expression parse_term() {
    const Token token = take();
    const Site site = lexer_.site(token.text);
    switch (token.kind) {
      case Dot:
        return {.kind = Op::Dot, .site = site};
      case Variable:
        return variable(token);
      case String:
        return {.constant = Datum::view(parse_string(token)), .site = site};
      case Character:
      case Number:
        return {.constant = parse_number(token), .site = site};
      case Open: {
        descend(token);
        Expression inner = parse_pipeline(Close);
        inner.ends_command = true;
        --depth_;
        return inner;
      }
      case Word:
        return parse_word(token.text, site);
      default:
        unexpected(token);
    }
  }

  Expression parse_word(std::string_view word, Site site) {
    if (word == "true" || word == "false") return {.constant = word == "true", .site = site};
    if (word == "nil") return {.site = site};
    const Function* function = functions_.find(word);
    if (function == nullptr) lexer_.fail(word, fmt::format("function \"{}\" not defined", word));
    return {.kind = word == "and" ? Op::And : word == "or" ? Op::Or : Op::Call, .function = function, .site = site};
  }

  std::string_view parse_string(const Token& token) {
    const std::string_view inside = token.text.substr(1, token.text.size() - 2);
    if (token.text[0] == '`') return contains(inside, "\r") ? arena_.copy(replace_all(inside, "\r", "")) : inside;
    if (!contains(inside, "\\")) return inside;
    const auto text = unescape(inside, token.text[0]);
    if (!text) lexer_.fail(token.text, "invalid escape in a string");
    return arena_.copy(*text);
  }

  Datum parse_number(const Token& token) {
    if (token.kind == Character) {
      const std::string_view text = parse_string(token);
      if (text.size() == 1) return Datum::integer(static_cast<unsigned char>(text[0]));
      if (!text.empty() && first_rune(text).size == text.size()) return Datum::integer(first_rune(text).code);
    } else if (const auto integer = parse_integer(token.text, 0)) {
      return Datum::integer(*integer);
    } else if (token.text.ends_with('i')) {
      lexer_.fail(token.text, "complex numbers are not supported");
    } else if (token.text.find_first_of(".eEpP") != std::string_view::npos) {
      if (const auto real = parse_float(token.text)) return Datum::real(*real);
    }
    lexer_.fail(token.text, "bad number syntax");
  }

  Syntax& syntax_;
  Arena& arena_;
  const Functions& functions_;
  Lexer lexer_;
  std::vector<Token> tokens_;
  size_t next_ = 0;
  Scope scope_;
  size_t depth_ = 0;
  std::vector<Statement> statements_;
  std::vector<Expression> expressions_;
  std::vector<std::string_view> names_;
};

}  // namespace

bool Tree::blank() const {
  return std::ranges::all_of(body, [](const Statement& statement) {
    return statement.kind == Statement::Kind::Text && trim_space(statement.text).empty();
  });
}

void parse(Syntax& syntax, Position written_at, const Functions& functions) {
  Parser(syntax, written_at, functions).parse_file();
}

}  // namespace drover::gotemplate
