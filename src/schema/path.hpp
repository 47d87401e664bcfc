#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "schema/type.hpp"

namespace drover::schema {

/// The way to a value, kept on the stack and written out only for an error.
struct Path {
  const Path* parent = nullptr;  ///< null for the object itself
  std::string_view key;
  std::optional<size_t> index;
  const Type* holder = nullptr;     ///< the type that `key` is a field of
  const Value* siblings = nullptr;  ///< and the map that has it
};

/// "spec.ports[0].name".
std::string to_string(const Path& path);

/// What was probably meant by a field that its type does not have.
struct Guess {
  std::string hint;
  std::string_view misspelt;  ///< the right name, if that is what is wrong
};
Guess guess_at_unknown(const Path& path);

}  // namespace drover::schema
