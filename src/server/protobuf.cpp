#include "server/protobuf.hpp"

#include <algorithm>
#include <map>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "server/failure.hpp"
#include "value/json.hpp"

namespace drover::server {
namespace {

using Type = Field::Type;
using Shape = Field::Shape;

enum WireType : uint8_t { Varint = 0, Fixed64 = 1, Delimited = 2, Fixed32 = 5 };

void append_varint(std::string& out, uint64_t number) {
  for (; number >= 0x80; number >>= 7) out += static_cast<char>(number | 0x80);
  out += static_cast<char>(number);
}

void append_number(std::string& out, uint32_t number, int64_t value) {
  append_varint(out, number << 3 | Varint);
  append_varint(out, value);
}

/// For the types that are one value in JSON and a message on the wire.
std::string wrap(const Value& value, Type type) {
  std::string out;
  if (type == Type::Time) {
    if (const auto time = parse_time(value.text())) append_number(out, 1, time->time_since_epoch().count());
  } else if (type == Type::Duration) {
    append_number(out, 1, std::chrono::nanoseconds(parse_duration(value.text()).value_or(Duration())).count());
  } else if (type == Type::IntOrString) {
    append_number(out, 1, value.is_string() ? 1 : 0);
    value.is_string() ? append_field(out, 3, value.text()) : append_number(out, 2, value.integer());
  } else {
    append_field(out, 1, to_json(value));
  }
  return out;
}

void append_one(std::string& out, uint32_t number, const Value& value, const Field& field) {
  switch (field.type) {
    case Type::Bool:
      return append_number(out, number, value.boolean() ? 1 : 0);
    case Type::Int:
      return append_number(out, number, value.integer());
    case Type::String:
      return append_field(out, number, value.is_string() || value.is_null() ? value.string() : to_json(value));
    case Type::Bytes:
      return append_field(out, number, from_base64(value.text()).value_or(""));
    case Type::Message:
      return append_field(out, number, to_protobuf(value, *field.message));
    default:
      return append_field(out, number, wrap(value, field.type));
  }
}

[[noreturn]] void malformed() {
  throw Failure(Code::InvalidArgument, "the request is not a well-formed protocol buffer");
}

/// One field as the wire has it.
struct Raw {
  uint32_t number = 0;
  bool is_delimited = false;
  int64_t integer = 0;
  std::string_view bytes;
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  bool at_end() const { return rest_.empty(); }

  uint64_t varint() {
    uint64_t number = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<unsigned char>(take(1)[0]);
      number |= uint64_t{byte & 0x7Fu} << shift;
      if (byte < 0x80) return number;
    }
    malformed();
  }

  Raw field() {
    const uint64_t tag = varint();
    const auto number = static_cast<uint32_t>(tag >> 3);
    switch (tag & 7) {
      case Varint:
        return {number, false, static_cast<int64_t>(varint())};
      case Delimited:
        return {number, true, 0, take(varint())};
      case Fixed64:
        return {number, false, 0, take(8)};
      case Fixed32:
        return {number, false, 0, take(4)};
      default:
        malformed();
    }
  }

 private:
  std::string_view take(uint64_t count) {
    if (count > rest_.size()) malformed();
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }

  std::string_view rest_;
};

/// The fields 1 to 3 of a map's entry or of a wrapped value, by number.
std::array<Raw, 4> first_fields(std::string_view bytes) {
  std::array<Raw, 4> fields{};
  for (Reader reader(bytes); !reader.at_end();) {
    if (const Raw raw = reader.field(); raw.number < fields.size()) fields[raw.number] = raw;
  }
  return fields;
}

/// Go sends every field that is not a pointer, so only `is_set` tells what the user gave.
struct Decoded {
  Value value;
  bool is_set = false;
};

Decoded decode(std::string_view bytes, const MessageType& type, int depth);

Decoded unwrap(std::string_view bytes, Type type) {
  const std::array<Raw, 4> parts = first_fields(bytes);
  const int64_t first = parts[1].integer;
  if (type == Type::IntOrString) return {first == 1 ? Value(parts[3].bytes) : Value(parts[2].integer), true};
  if (type == Type::Duration) return {fmt::format("{}ms", first / 1'000'000), first != 0};
  if (type == Type::Json) return parts[1].bytes.empty() ? Decoded() : Decoded{parse_json(parts[1].bytes), true};
  if (first <= 0 || first >> 37 != 0) return {};
  return {format_time(Time(std::chrono::seconds(first))), true};
}

Decoded decode_one(const Raw& raw, const Field& field, int depth) {
  const bool is_number = field.type == Type::Bool || field.type == Type::Int;
  if (raw.number != 0 && raw.is_delimited == is_number) malformed();
  switch (field.type) {
    case Type::Bool:
      return {raw.integer != 0, raw.integer != 0};
    case Type::Int:
      return {raw.integer, raw.integer != 0};
    case Type::String:
      return {raw.bytes, !raw.bytes.empty()};
    case Type::Bytes:
      return {to_base64(raw.bytes), !raw.bytes.empty()};
    case Type::Message:
      return decode(raw.bytes, *field.message, depth + 1);
    default:
      return unwrap(raw.bytes, field.type);
  }
}

void add_inline(Decoded& message, Decoded inner, const Field& field) {
  // Such a message is there to tell an empty list or map from none.
  if (field.is_optional && !inner.is_set) {
    const Field& only = field.message->fields.front();
    inner = {Value::map({{only.name, only.shape == Shape::List ? Value::list() : Value::map()}}), true};
  }
  for (const Entry& entry : inner.value.entries()) message.value.set(entry);
  message.is_set |= inner.is_set;
}

Decoded decode(std::string_view bytes, const MessageType& type, int depth) {
  if (depth > deepest_request)
    throw Failure(Code::InvalidArgument, "the request is nested more than {} deep", deepest_request);
  Decoded message{Value::map()};
  std::map<std::string_view, std::vector<Entry>> maps;
  for (Reader reader(bytes); !reader.at_end();) {
    const Raw raw = reader.field();
    const auto field = std::ranges::find(type.fields, raw.number, &Field::number);
    if (field == type.fields.end() || field->number == 0) continue;
    message.is_set |= field->shape != Shape::One;
    if (field->shape == Shape::Map) {
      const std::array<Raw, 4> entry = first_fields(raw.bytes);
      maps[field->name].push_back({entry[1].bytes, decode_one(entry[2], *field, depth).value});
    } else if (field->shape == Shape::List && field->type == Type::Int && raw.is_delimited) {
      for (Reader packed(raw.bytes); !packed.at_end();) message.value.edit(field->name).push_back(packed.varint());
    } else if (Decoded one = decode_one(raw, *field, depth); field->shape == Shape::List) {
      message.value.edit(field->name).push_back(std::move(one.value));
    } else if (field->is_inline()) {
      add_inline(message, std::move(one), *field);
    } else if (!one.value.is_null() && (one.is_set || field->is_optional || field->is_required)) {
      message.value.set(field->name, std::move(one.value));
      message.is_set |= one.is_set || field->is_optional;
    }
  }
  for (auto& [name, entries] : maps) message.value.set(name, Value::map(std::move(entries)));
  return message;
}

}  // namespace

void append_field(std::string& out, uint32_t number, std::string_view bytes) {
  append_varint(out, number << 3 | Delimited);
  append_varint(out, bytes.size());
  out += bytes;
}

std::string to_protobuf(const Value& message, const MessageType& type) {
  std::string out;
  for (const Field& field : type.fields) {
    if (field.number == 0) continue;
    const Value& value = field.is_inline() ? message : message[field.name];
    if (field.is_inline() && field.is_optional && message[field.message->fields.front().name].is_null()) continue;
    if (field.shape == Shape::List) {
      for (const Value& item : value.items()) append_one(out, field.number, item, field);
    } else if (field.shape == Shape::Map) {
      for (const Entry& entry : value.entries()) {
        std::string pair;
        append_field(pair, 1, entry.key.text());
        append_one(pair, 2, entry.value, field);
        append_field(out, field.number, pair);
      }
    } else if (!value.is_null() || field.is_required) {
      append_one(out, field.number, value, field);
    }
  }
  return out;
}

Value from_protobuf(std::string_view bytes, const MessageType& type) {
  return decode(bytes, type, 0).value;
}

}  // namespace drover::server
