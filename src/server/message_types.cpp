#include "server/message_types.hpp"

#include <charconv>
#include <map>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "server/failure.hpp"

namespace drover::server {
namespace {

using Type = Field::Type;
using Shape = Field::Shape;
using Types = std::map<std::string_view, MessageType>;

constexpr std::string_view tables =
#include "messages.inc"
    ;

template <class Number>
bool parse_number(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end();
}

const MessageType& find_type(const Types& types, std::string_view name) {
  const auto found = types.find(name);
  if (found == types.end()) throw std::logic_error(fmt::format("no table describes the message {}", name));
  return found->second;
}

Field parse_field(std::string_view word, const Types& types) {
  static const std::map<std::string_view, Type> scalars{
      {"string", Type::String},     {"bool", Type::Bool},
      {"int", Type::Int},           {"float", Type::Float},
      {"bytes", Type::Bytes},       {"time", Type::Time},
      {"duration", Type::Duration}, {"int-or-string", Type::IntOrString},
      {"any", Type::Json}};
  const std::vector<std::string_view> parts = split(word, ':');
  Field field{
      .name = parts.at(parts.size() - 2), .is_optional = word.ends_with('?'), .is_required = word.ends_with('!')};
  if (parts.size() == 3) parse_number(parts[0], field.number);
  std::string_view type = trim(parts.back(), "?!");
  if (type.starts_with("[]")) {
    field.shape = Shape::List;
    type.remove_prefix(2);
  } else if (type.starts_with("map[")) {
    field.shape = Shape::Map;
    type = type.substr(4, type.size() - 5);
  }
  const auto scalar = scalars.find(type.ends_with(']') || type.starts_with('[') ? "any" : type);
  field.type = scalar == scalars.end() ? Type::Message : scalar->second;
  if (field.type == Type::Message) field.message = &find_type(types, type);
  return field;
}

Types parse_tables() {
  std::vector<std::vector<std::string_view>> rows;
  Types types{{"", {}}};
  for (const std::string_view line : split(tables, '\n')) {
    if (trim(line).empty() || line.starts_with('#')) continue;
    rows.push_back(split(trim(line), ' '));
    const std::string_view name = rows.back().front();
    if (!types.emplace(name, MessageType{name}).second)
      throw std::logic_error(fmt::format("two messages are called {}", name));
  }
  for (const auto& row : rows) {
    for (const std::string_view word : std::span(row).subspan(1))
      types[row.front()].fields.push_back(parse_field(word, types));
  }
  return types;
}

/// What the value should have been, or "" if it is that.
std::string_view mismatch(const Value& value, Type type) {
  switch (type) {
    case Type::String:
      return value.is_string() ? "" : "a string";
    case Type::Bool:
      return value.is_bool() ? "" : "true or false";
    case Type::Int:
      return value.is_int() ? "" : "a whole number";
    case Type::Float:
      return value.is_number() ? "" : "a number";
    case Type::Bytes:
      return value.is_string() && from_base64(value.text()) ? "" : "base64";
    case Type::Time:
      return parse_time(value.text()) ? "" : "an RFC 3339 time";
    case Type::Duration:
      return parse_duration(value.text()) ? "" : "a duration";
    case Type::IntOrString:
      return value.is_int() || value.is_string() ? "" : "a whole number or a string";
    case Type::Message:
      return value.is_map() ? "" : "an object";
    case Type::Json:
      break;
  }
  return "";
}

void check_fields(const Value& message, const MessageType& type, const std::string& prefix);

void check_one(const Value& value, const Field& field, const std::string& path) {
  const std::string_view wanted = mismatch(value, field.type);
  if (!wanted.empty()) throw Failure(Code::InvalidArgument, "{} must be {}", path, wanted);
  if (field.type == Type::Message) check_fields(value, *field.message, path + ".");
}

void check_fields(const Value& message, const MessageType& type, const std::string& prefix) {
  for (const auto& [key, value] : message.entries()) {
    const Field* field = type.find(key.text());
    if (field == nullptr || value.is_null()) continue;
    const std::string path = prefix + key.string();
    if (field->shape == Shape::One) {
      check_one(value, *field, path);
      continue;
    }
    const bool is_list = field->shape == Shape::List;
    if (is_list ? !value.is_list() : !value.is_map())
      throw Failure(Code::InvalidArgument, "{} must be {}", path, is_list ? "a list" : "an object");
    for (const Value& item : value.items()) check_one(item, *field, path + "[]");
    for (const Entry& entry : value.entries()) check_one(entry.value, *field, path + "[]");
  }
}

Value from_text(std::string_view text, Type type) {
  int64_t integer = 0;
  double number = 0;
  if (type == Type::Bool && (to_lower(text) == "true" || text == "1")) return true;
  if (type == Type::Bool && (to_lower(text) == "false" || text == "0")) return false;
  if (type == Type::Int && parse_number(text, integer)) return integer;
  if (type == Type::Float && parse_number(text, number)) return number;
  return text;
}

}  // namespace

const Field* MessageType::find(std::string_view field) const {
  for (const Field& candidate : fields) {
    const Field* found = candidate.is_inline()     ? candidate.message->find(field)
                         : candidate.name == field ? &candidate
                                                   : nullptr;
    if (found != nullptr) return found;
  }
  return nullptr;
}

const MessageType& message_type(std::string_view name) {
  static const Types types = parse_tables();
  return find_type(types, name);
}

void check_types(const Value& message, const MessageType& type) {
  check_fields(message, type, "");
}

bool set_from_text(Value& message, const MessageType& type, std::string_view path, std::string_view text) {
  const size_t dot = path.find('.');
  const Field* field = type.find(path.substr(0, dot));
  if (field == nullptr || field->shape == Shape::Map) return false;
  if (dot != std::string_view::npos) {
    const std::string_view rest = path.substr(dot + 1);
    // Argo CD's clients give a time as its two fields.
    if (int64_t seconds = 0; field->type == Type::Time && rest == "seconds" && parse_number(text, seconds)) {
      message.set(field->name,
                  format_time(Time(std::chrono::seconds(std::clamp<int64_t>(seconds, 0, int64_t{1} << 36)))));
      return true;
    }
    return field->type == Type::Message && field->shape == Shape::One &&
           set_from_text(message.edit(field->name), *field->message, rest, text);
  }
  if (text.empty() && field->type != Type::String) return true;
  const Value value = from_text(text, field->type);
  check_one(value, *field, std::string(path));
  field->shape == Shape::List ? message.edit(path).push_back(value) : message.set(path, value);
  return true;
}

}  // namespace drover::server
