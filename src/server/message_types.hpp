#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "value/value.hpp"

// The API's messages, as messages/*.txt describes them.
namespace drover::server {

struct MessageType;

struct Field {
  enum class Type : uint8_t { String, Bool, Int, Float, Bytes, Time, Duration, IntOrString, Json, Message };
  enum class Shape : uint8_t { One, List, Map };

  uint32_t number = 0;  ///< in a protocol buffer; 0 in a message that is never one
  std::string_view name;
  Type type = Type::String;
  const MessageType* message = nullptr;
  Shape shape = Shape::One;
  bool is_optional = false;  ///< a zero value differs from none
  bool is_required = false;

  /// Its message's fields stand in the JSON of its parent.
  bool is_inline() const { return name == "..."; }
};

struct MessageType {
  std::string_view name;
  std::vector<Field> fields;

  /// Null if there is none. It looks into inline messages too.
  const Field* find(std::string_view field) const;
};

/// "" is the message with no fields. Throws std::logic_error for a name that no table has.
const MessageType& message_type(std::string_view name);

/// Throws a Failure that names the first field whose value is of another type. Unknown fields pass.
void check_types(const Value& message, const MessageType& type);

/// Sets a field, given as "a.b", from the text of a path or query. False if there is no such field.
bool set_from_text(Value& message, const MessageType& type, std::string_view path, std::string_view text);

}  // namespace drover::server
