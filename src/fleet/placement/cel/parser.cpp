#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "fleet/placement/cel/lexer.hpp"
#include "fleet/placement/cel/syntax.hpp"

namespace drover::fleet::placement::cel {
namespace {

using Kind = Node::Kind;

Refusal too_deep(size_t offset) {
  return {offset, fmt::format("it is nested more than {} deep", max_depth)};
}

Node make(Kind kind, size_t offset, std::vector<Node> operands = {}, Value value = {}) {
  Node node{kind, offset, std::move(operands), std::move(value)};
  for (const Node& operand : node.operands) node.depth = std::max(node.depth, operand.depth + 1);
  if (node.depth > max_depth) throw too_deep(offset);
  return node;
}

template <class... Nodes>
std::vector<Node> nodes(Nodes... given) {
  std::vector<Node> list;
  (list.push_back(std::move(given)), ...);
  return list;
}

/// `operands` starts with the target.
Node method(const Token& name, std::vector<Node> operands) {
  constexpr std::array<std::pair<std::string_view, Kind>, 5> macros{{{"all", Kind::All},
                                                                     {"exists", Kind::Exists},
                                                                     {"exists_one", Kind::ExistsOne},
                                                                     {"filter", Kind::Filter},
                                                                     {"map", Kind::Transform}}};
  if (operands[0].kind == Kind::Variable && operands[0].value == "optional") {
    operands.erase(operands.begin());
    return make(Kind::Call, name.offset, std::move(operands), fmt::format("optional.{}", name.text));
  }
  if ((name.text == "or" || name.text == "orValue") && operands.size() == 2) {
    return make(Kind::Fallback, name.offset, std::move(operands), name.text);
  }
  if (name.text == "optMap" || name.text == "optFlatMap") {
    throw Refusal(name.offset, fmt::format("{} is not implemented", name.text));
  }
  const auto* const macro = std::ranges::find(macros, name.text, [](const auto& one) { return one.first; });
  if (macro == macros.end()) return make(Kind::Call, name.offset, std::move(operands), fmt::format(".{}", name.text));

  const bool filters_first = macro->second == Kind::Transform && operands.size() == 4;
  if ((operands.size() != 3 && !filters_first) || operands[1].kind != Kind::Variable) {
    throw Refusal(name.offset, fmt::format("{} takes a variable's name and an expression", name.text));
  }
  const Value variable = operands[1].value;
  Node range = std::move(operands[0]);
  if (filters_first) range = make(Kind::Filter, name.offset, nodes(std::move(range), std::move(operands[2])), variable);
  return make(macro->second, name.offset, nodes(std::move(range), std::move(operands.back())), variable);
}

class Parser {
 public:
  explicit Parser(std::string_view text) : tokens_(tokenize(text)) {}

  Node whole() {
    Node root = expression();
    if (peek().kind != Token::Kind::End) throw unexpected();
    return root;
  }

 private:
  const Token& peek() const { return tokens_[next_]; }

  bool take(std::string_view symbol) {
    const bool found = peek().kind == Token::Kind::Symbol && peek().text == symbol;
    if (found) ++next_;
    return found;
  }

  Refusal unexpected() const {
    if (peek().kind == Token::Kind::End) return {peek().offset, "it ends too early"};
    return {peek().offset, fmt::format("unexpected {}", printable(peek().text))};
  }

  void expect(std::string_view symbol) {
    if (!take(symbol)) throw unexpected();
  }

  Node expression() {
    if (++depth_ > max_depth) throw too_deep(peek().offset);
    Node node = junction(Kind::Or);
    if (const size_t offset = peek().offset; take("?")) {
      Node chosen = junction(Kind::Or);
      expect(":");
      node = make(Kind::Choice, offset, nodes(std::move(node), std::move(chosen), expression()));
    }
    --depth_;
    return node;
  }

  // One node for the whole chain, so that a long one is not deep.
  Node junction(Kind kind) {
    const size_t offset = peek().offset;
    std::vector<Node> operands;
    do {
      operands.push_back(kind == Kind::Or ? junction(Kind::And) : binary(0));
    } while (take(kind == Kind::Or ? "||" : "&&"));
    return operands.size() == 1 ? std::move(operands[0]) : make(kind, offset, std::move(operands));
  }

  Node binary(size_t level) {
    constexpr std::array<std::string_view, 3> levels{" == != < <= > >= in ", " + - ", " * / % "};
    if (level == levels.size()) return unary();
    Node left = binary(level + 1);
    while (peek().kind == Token::Kind::Symbol && contains(levels.at(level), fmt::format(" {} ", peek().text))) {
      const Token& symbol = tokens_[next_++];
      left = make(Kind::Call, symbol.offset, nodes(std::move(left), binary(level + 1)), symbol.text);
    }
    return left;
  }

  Node unary() {
    const size_t first = next_;
    while (take("!") || take("-")) {
    }
    size_t last = next_;
    Node node = member();
    while (last-- > first) node = make(Kind::Call, tokens_[last].offset, nodes(std::move(node)), tokens_[last].text);
    return node;
  }

  Node member() {
    for (Node node = primary();;) {
      const size_t offset = peek().offset;
      if (take("[")) {
        const Kind kind = take("?") ? Kind::OptionalIndex : Kind::Index;
        node = make(kind, offset, nodes(std::move(node), expression()));
        expect("]");
      } else if (take(".")) {
        node = selection(std::move(node));
      } else {
        return node;
      }
    }
  }

  Node selection(Node target) {
    const Kind kind = take("?") ? Kind::OptionalIndex : Kind::Index;
    if (peek().kind != Token::Kind::Name) throw unexpected();
    const Token& name = tokens_[next_++];
    if (kind == Kind::Index && take("(")) return method(name, sequence(")", nodes(std::move(target))));
    return make(kind, name.offset, nodes(std::move(target), make(Kind::Literal, name.offset, {}, name.text)), ".");
  }

  std::vector<Node> sequence(std::string_view closing, std::vector<Node> items = {}) {
    while (!take(closing)) {
      if (take("?")) throw Refusal(peek().offset, "an optional element is not implemented");
      items.push_back(expression());
      if (closing == "}") {
        expect(":");
        items.push_back(expression());
      }
      if (take(",")) continue;
      expect(closing);
      break;
    }
    return items;
  }

  Node primary() {
    const Token& token = peek();
    if (take("[")) return make(Kind::List, token.offset, sequence("]"));
    if (take("{")) return make(Kind::Map, token.offset, sequence("}"));
    if (take("(")) {
      Node inner = expression();
      expect(")");
      return inner;
    }
    if (token.kind != Token::Kind::Literal && token.kind != Token::Kind::Name) throw unexpected();
    ++next_;
    if (token.kind == Token::Kind::Literal) return make(Kind::Literal, token.offset, {}, token.value);
    if (!take("(")) return make(Kind::Variable, token.offset, {}, token.text);
    std::vector<Node> arguments = sequence(")");
    if (token.text != "has") return make(Kind::Call, token.offset, std::move(arguments), token.text);
    if (arguments.size() != 1 || arguments[0].kind != Kind::Index || arguments[0].value != ".") {
      throw Refusal(token.offset, "has takes a field, as in has(a.b); for any other key, write \"b\" in a");
    }
    return make(Kind::Has, token.offset, std::move(arguments[0].operands));
  }

  std::vector<Token> tokens_;
  size_t next_ = 0;
  size_t depth_ = 0;
};

}  // namespace

Node parse(std::string_view text) {
  if (text.size() > max_length) throw Refusal(max_length, fmt::format("it is longer than {} bytes", max_length));
  return Parser(text).whole();
}

}  // namespace drover::fleet::placement::cel
