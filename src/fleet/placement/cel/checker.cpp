// Refuses what OCM's compiler refuses. At run time the same mistake would only match no cluster, and so uninstall.
#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "fleet/placement/cel/lexer.hpp"
#include "fleet/placement/cel/syntax.hpp"

namespace drover::fleet::placement::cel {
namespace {

using Kind = Node::Kind;

/// Functions and variables that OCM has.
bool is_left_out(std::string_view name) {
  constexpr std::string_view names =
      " bool bytes cidr double duration first format int ip isCIDR isIP isURL last list map null_type"
      " optional.unwrap string strings timestamp type uint unwrapOpt url ";
  return contains(names, fmt::format(" {} ", name));
}

bool fits(Type given, Type wanted) {
  return given == Type::Any || wanted == Type::Any || given == wanted;
}

void require(const Node& node, Type wanted) {
  if (fits(node.type, wanted)) return;
  throw Refusal(node.offset, fmt::format("this must be of type {}, not {}", name_of(wanted), name_of(node.type)));
}

void require_container(const Node& node) {
  if (node.type == Type::Any || node.type == Type::List || node.type == Type::Map) return;
  throw Refusal(node.offset, fmt::format("this must be a list or a map, not of type {}", name_of(node.type)));
}

std::vector<const Overload*> overloads_named(std::string_view name) {
  std::vector<const Overload*> found;
  for (const std::span<const Overload> table : {operators(), string_functions(), library_functions()}) {
    for (const Overload& overload : table) {
      if (overload.name == name) found.push_back(&overload);
    }
  }
  return found;
}

/// An int and a double compare only where the compiler cannot see that they differ.
bool are_comparable(std::string_view operation, std::span<const Type> types) {
  if (operation == "==" || operation == "!=")
    return fits(types[0], types[1]) || std::ranges::count(types, Type::Null) > 0;
  if (operation[0] != '<' && operation[0] != '>') return true;
  const auto has_order = [](Type type) {
    return std::string_view("*bids").find(static_cast<char>(type)) != std::string_view::npos;
  };
  return fits(types[0], types[1]) && std::ranges::all_of(types, has_order);
}

void prepare_pattern(Node& call) {
  call.takes_pattern = true;
  const Node& pattern = call.operands[1];
  try {
    if (pattern.kind == Kind::Literal) call.pattern = compile_pattern(pattern.value.text());
  } catch (const Fault& fault) {
    throw Refusal(pattern.offset, fault.what());
  }
}

Type check_call(Node& call) {
  const std::string_view name = call.value.text();
  const std::string_view bare_name = trim(name, ".");
  call.overloads = overloads_named(name);
  if (call.overloads.empty()) {
    throw Refusal(call.offset,
                  is_left_out(bare_name)
                      ? fmt::format("{} is not implemented", bare_name)
                      : fmt::format("there is no {} {}", name == bare_name ? "function" : "method", bare_name));
  }
  std::vector<Type> types;
  types.reserve(call.operands.size());
  for (const Node& operand : call.operands) types.push_back(operand.type);
  std::erase_if(call.overloads, [&](const Overload* overload) {
    return !std::ranges::equal(types, overload->parameters,
                               [](Type type, char letter) { return fits(type, Type(letter)); });
  });
  if (call.overloads.empty() || !are_comparable(name, types)) {
    throw Refusal(call.offset, fmt::format("there is no {}", describe_call(name, types)));
  }
  if (bare_name == "matches" || bare_name == "find" || bare_name == "findAll") prepare_pattern(call);
  const Type result = call.overloads.front()->result;
  const bool is_certain = std::ranges::all_of(call.overloads, [&](const auto* one) { return one->result == result; });
  return is_certain ? result : Type::Any;
}

Type check_index(const Node& node) {
  const Node& container = node.operands[0];
  if (container.type != Type::Optional) require_container(container);
  if (container.type == Type::List) require(node.operands[1], Type::Int);
  if (container.type == Type::Map) require(node.operands[1], Type::String);
  if (node.kind == Kind::Has) return Type::Bool;
  return node.kind == Kind::OptionalIndex || container.type == Type::Optional ? Type::Optional : Type::Any;
}

class Checker {
 public:
  void check(Node& node) {
    const bool is_macro = node.kind >= Kind::All;
    if (is_macro) {
      check(node.operands[0]);
      variables_.push_back(node.value.text());
    }
    for (Node& operand : std::span(node.operands).subspan(is_macro ? 1 : 0)) check(operand);
    if (is_macro) variables_.pop_back();
    node.type = is_macro ? type_of_macro(node) : type_of_plain(node);
  }

 private:
  static Type type_of_macro(const Node& node) {
    require_container(node.operands[0]);
    if (node.kind != Kind::Transform) require(node.operands[1], Type::Bool);
    return node.kind == Kind::Filter || node.kind == Kind::Transform ? Type::List : Type::Bool;
  }

  Type type_of_plain(Node& node) const {
    const std::vector<Node>& operands = node.operands;
    switch (node.kind) {
      case Kind::Literal:
        return type_of(node.value);
      case Kind::Variable:
        return resolve(node);
      case Kind::List:
        return Type::List;
      case Kind::Map:
        for (size_t i = 0; i < operands.size(); i += 2) {
          if (fits(operands[i].type, Type::String)) continue;
          throw Refusal(operands[i].offset, "a key that is not a string is not implemented");
        }
        return Type::Map;
      case Kind::Call:
        return check_call(node);
      case Kind::And:
      case Kind::Or:
        for (const Node& operand : operands) require(operand, Type::Bool);
        return Type::Bool;
      case Kind::Choice:
        require(operands[0], Type::Bool);
        require(operands[2], operands[1].type);
        return operands[1].type == operands[2].type ? operands[1].type : Type::Any;
      case Kind::Fallback:
        require(operands[0], Type::Optional);
        if (node.value == "orValue") return Type::Any;
        require(operands[1], Type::Optional);
        return Type::Optional;
      default:
        return check_index(node);
    }
  }

  Type resolve(Node& variable) const {
    const std::string_view name = variable.value.text();
    const auto found = std::find(variables_.rbegin(), variables_.rend(), name);
    if (found == variables_.rend()) {
      throw Refusal(variable.offset, is_left_out(name)
                                         ? fmt::format("{} is not implemented", name)
                                         : fmt::format("there is no variable {}; the cluster is managedCluster", name));
    }
    variable.slot = variables_.rend() - found - 1;
    return variable.slot == 0 ? Type::Map : Type::Any;
  }

  std::vector<std::string_view> variables_{"managedCluster"};
};

}  // namespace

void check(Node& root) {
  Checker().check(root);
}

std::string describe_call(std::string_view name, std::span<const Type> types) {
  std::vector<std::string_view> names;
  for (const Type type : types) names.push_back(name_of(type));
  if (name.starts_with('.'))
    return fmt::format("{}{}({})", names[0], name, fmt::join(std::span(names).subspan(1), ", "));
  const bool is_operator = name == "in" || std::isalpha(static_cast<unsigned char>(name[0])) == 0;
  if (is_operator && names.size() == 2) return fmt::format("{} {} {}", names[0], name, names[1]);
  return fmt::format("{}({})", name, fmt::join(names, ", "));
}

}  // namespace drover::fleet::placement::cel
