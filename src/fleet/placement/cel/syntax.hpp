#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "fleet/placement/cel/runtime.hpp"

namespace drover::fleet::placement::cel {

constexpr size_t max_length = 10'000;
constexpr size_t max_depth = 100;

struct Node {
  enum class Kind : uint8_t {
    Literal,
    Variable,
    List,
    Map,            ///< keys and values in turn
    Index,          ///< also `a.b`: the container and the key
    OptionalIndex,  ///< `a.?b` and `a[?b]`
    Has,            ///< likewise
    Call,           ///< of a function, a method or an operator
    And,
    Or,
    Choice,    ///< `a ? b : c`
    Fallback,  ///< `or` and `orValue`, whose argument is looked at only if need be
    // These have a range, and what to work out for each of its items.
    All,
    Exists,
    ExistsOne,
    Filter,
    Transform,  ///< the macro `map`
  };

  Kind kind = Kind::Literal;
  size_t offset = 0;
  std::vector<Node> operands;
  Value value;  ///< a literal, or the name of a variable, a function or a macro's variable
  size_t depth = 1;

  // `check` fills in the rest.
  Type type = Type::Any;
  size_t slot = 0;  ///< of a variable: 0 for the cluster, then one for each macro around it
  std::vector<const Overload*> overloads;
  bool takes_pattern = false;
  std::shared_ptr<const re2::RE2> pattern;  ///< if it is a literal
};

/// These throw Refusal.
Node parse(std::string_view text);
void check(Node& root);

/// "size(int)" or "string + int".
std::string describe_call(std::string_view name, std::span<const Type> types);

}  // namespace drover::fleet::placement::cel
