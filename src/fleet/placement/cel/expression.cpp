#include "fleet/placement/cel/expression.hpp"

#include <algorithm>
#include <exception>
#include <optional>

#include <fmt/format.h>
#include <re2/re2.h>

#include "fleet/placement/cel/lexer.hpp"
#include "fleet/placement/cel/syntax.hpp"
#include "value/diagnostic.hpp"

namespace drover::fleet::placement::cel {
namespace {

using Kind = Node::Kind;

/// In steps: about what it takes to throw and catch one.
constexpr size_t cost_of_fault = 50;

Value expect(Value value, Type type) {
  if (type_of(value) == type) return value;
  throw Fault(fmt::format("a value is of type {}, not {}", name_of(type_of(value)), name_of(type)));
}

/// Null if it is absent.
const Value* look_up(const Value& container, const Value& key) {
  if (!container.is_list()) return expect(container, Type::Map).find(expect(key, Type::String).text());
  const auto index = static_cast<size_t>(expect(key, Type::Int).integer());
  return index < container.size() ? &container.items()[index] : nullptr;
}

Value index(Kind kind, const Value& container, const Value& key) {
  // Once a value is optional, so is all that is taken from it.
  if (type_of(container) == Type::Optional) {
    const std::span<const Value> held = content_of(container).items();
    if (kind == Kind::Has) return !held.empty() && look_up(held[0], key) != nullptr;
    return held.empty() ? container : index(Kind::OptionalIndex, held[0], key);
  }
  const Value* found = look_up(container, key);
  if (kind == Kind::Has) return found != nullptr;
  if (kind == Kind::OptionalIndex) return found == nullptr ? none() : some(*found);
  if (found != nullptr) return *found;
  throw Fault(key.is_string() ? fmt::format("there is no key \"{}\"", key.text())
                              : fmt::format("there is no item {}", key.integer()));
}

/// OCM reads the cluster into a Go type, in which these always exist.
Value as_ocm_sees(Value cluster) {
  if (!cluster["spec"].contains("hubAcceptsClient")) cluster.edit("spec").set("hubAcceptsClient", false);
  if (!cluster["status"].contains("version")) cluster.edit("status").set("version", Value::map());
  return cluster;
}

class Evaluator {
 public:
  Evaluator(const Value& cluster, const Value& scores) : variables_{as_ocm_sees(cluster)}, scores_(scores) {}

  bool truth(const Node& node) { return expect(evaluate(node), Type::Bool).boolean(); }

 private:
  Value evaluate(const Node& node) {
    budget_.spend(1);
    const std::vector<Node>& operands = node.operands;
    switch (node.kind) {
      case Kind::Literal:
        return node.value;
      case Kind::Variable:
        return variables_[node.slot];
      case Kind::List:
        return Value::list(evaluate_all(operands));
      case Kind::Map:
        return make_map(evaluate_all(operands));
      case Kind::Index:
      case Kind::OptionalIndex:
      case Kind::Has:
        return index(node.kind, evaluate(operands[0]), evaluate(operands[1]));
      case Kind::Call:
        return call(node);
      case Kind::And:
      case Kind::Or:
        return seek(node.kind == Kind::Or, operands.size(), [&](size_t i) { return truth(operands[i]); });
      case Kind::Choice:
        return evaluate(operands[truth(operands[0]) ? 1 : 2]);
      case Kind::Fallback:
        return fall_back(node);
      default:
        return comprehend(node);
    }
  }

  std::vector<Value> evaluate_all(const std::vector<Node>& nodes) {
    std::vector<Value> values;
    values.reserve(nodes.size());
    for (const Node& node : nodes) values.push_back(evaluate(node));
    return values;
  }

  static Value make_map(const std::vector<Value>& parts) {
    std::vector<Entry> entries;
    for (size_t i = 0; i < parts.size(); i += 2) entries.push_back({expect(parts[i], Type::String), parts[i + 1]});
    return Value::map(std::move(entries));
  }

  Value fall_back(const Node& node) {
    const Value first = expect(evaluate(node.operands[0]), Type::Optional);
    if (content_of(first).empty()) return evaluate(node.operands[1]);
    return node.value == "or" ? first : content_of(first).items()[0];
  }

  /// `decisive` if any test gives that, even if others fail.
  template <class Test>
  bool seek(bool decisive, size_t count, Test test) {
    std::exception_ptr fault;
    const size_t variables = variables_.size();
    for (size_t i = 0; i < count; ++i) {
      try {
        if (test(i) == decisive) return decisive;
      } catch (const Fault&) {
        if (!fault) fault = std::current_exception();
        variables_.resize(variables);
        budget_.spend(cost_of_fault);
      }
    }
    if (fault) std::rethrow_exception(fault);
    return !decisive;
  }

  Value comprehend(const Node& node) {
    const Value range = evaluate(node.operands[0]);
    if (!range.is_list()) expect(range, Type::Map);
    const auto item = [&](size_t i) -> const Value& {
      return range.is_list() ? range.items()[i] : range.entries()[i].key;
    };
    const auto apply = [&](size_t i) {
      variables_.push_back(item(i));
      Value result = evaluate(node.operands[1]);
      variables_.pop_back();
      return result;
    };
    const auto holds = [&](size_t i) { return expect(apply(i), Type::Bool).boolean(); };
    if (node.kind == Kind::All || node.kind == Kind::Exists)
      return seek(node.kind == Kind::Exists, range.size(), holds);
    std::vector<Value> results;
    for (size_t i = 0; i < range.size(); ++i) {
      if (node.kind == Kind::Transform) {
        results.push_back(apply(i));
      } else if (holds(i)) {
        results.push_back(item(i));
      }
    }
    return node.kind == Kind::ExistsOne ? Value(results.size() == 1) : Value::list(std::move(results));
  }

  Value call(const Node& node) {
    const std::vector<Value> arguments = evaluate_all(node.operands);
    const auto overload = std::ranges::find_if(node.overloads, [&](const Overload* one) {
      return std::ranges::equal(arguments, one->parameters, [](const Value& argument, char letter) {
        return Type(letter) == Type::Any || Type(letter) == type_of(argument);
      });
    });
    if (overload == node.overloads.end()) {
      std::vector<Type> types;
      std::ranges::transform(arguments, std::back_inserter(types), type_of);
      throw Fault(fmt::format("there is no {}", describe_call(node.value.text(), types)));
    }
    // A function that asks for a map only looks into it.
    for (size_t i = 0; i < arguments.size(); ++i) {
      if (Type((*overload)->parameters[i]) != Type::Map) budget_.spend_on(arguments[i]);
    }
    std::shared_ptr<const RE2> pattern = node.pattern;
    if (node.takes_pattern && !pattern) {
      budget_.spend(2 * cost_of_fault);
      pattern = compile_pattern(arguments[1].text());
      budget_.spend(4 * static_cast<size_t>(pattern->ProgramSize()));
    }
    if (pattern) budget_.spend(arguments[0].text().size() * pattern->ProgramSize() / Budget::bytes_per_step);
    Value result = (*overload)->run({arguments, budget_, scores_, pattern.get()});
    budget_.spend_on(result);
    return result;
  }

  std::vector<Value> variables_;
  const Value& scores_;
  Budget budget_;
};

bool has_word(const Node& node, std::string_view word) {
  return node.value.text() == word ||
         std::ranges::any_of(node.operands, [&](const Node& operand) { return has_word(operand, word); });
}

}  // namespace

Expression::Expression(const Value& text) : position_(text.position()) {
  try {
    Node root = parse(text.text());
    check(root);
    root_ = std::make_shared<const Node>(std::move(root));
  } catch (const Refusal& refusal) {
    throw Error(position_, "in the CEL expression, at character {}: {}", refusal.offset + 1, refusal.what());
  }
}

Verdict Expression::evaluate(const Value& cluster, const Value& scores) const {
  try {
    return {Evaluator(cluster, scores).truth(*root_)};
  } catch (const Fault& fault) {
    return {.fault = fault.what()};
  } catch (const TooCostly&) {
    throw Error(position_, "a CEL expression takes more than {} steps on the cluster {}", Budget::steps,
                cluster["metadata"]["name"].text());
  }
}

bool Expression::mentions(std::string_view word) const {
  return has_word(*root_, word);
}

}  // namespace drover::fleet::placement::cel
