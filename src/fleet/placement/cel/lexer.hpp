#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "value/value.hpp"

namespace drover::fleet::placement::cel {

/// The expression does not compile.
class Refusal : public std::runtime_error {
 public:
  Refusal(size_t at, const std::string& message) : std::runtime_error(message), offset(at) {}

  size_t offset;
};

struct Token {
  enum class Kind : uint8_t { Name, Literal, Symbol, End };

  Kind kind;
  std::string_view text;
  size_t offset = 0;
  Value value;  ///< of a literal
};

/// The last is End. They point into `text`. Throws Refusal.
std::vector<Token> tokenize(std::string_view text);

}  // namespace drover::fleet::placement::cel
