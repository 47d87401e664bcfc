#include "value/json.hpp"

#include <charconv>
#include <cmath>

#include <simdjson.h>

#include "value/diagnostic.hpp"
#include "value/yaml_scalar.hpp"

namespace drover {
namespace {

Value convert(simdjson::dom::element element) {
  using Type = simdjson::dom::element_type;
  switch (element.type()) {
    case Type::OBJECT: {
      const auto object = element.get_object().value_unsafe();
      std::vector<Entry> entries;
      entries.reserve(object.size());
      for (const auto& member : object) entries.push_back({member.key, convert(member.value)});
      return Value::map(std::move(entries));
    }
    case Type::ARRAY: {
      const auto array = element.get_array().value_unsafe();
      std::vector<Value> items;
      items.reserve(array.size());
      for (const auto item : array) items.push_back(convert(item));
      return Value::list(std::move(items));
    }
    case Type::STRING:
      return element.get_string().value_unsafe();
    case Type::INT64:
      return element.get_int64().value_unsafe();
    case Type::UINT64:
    case Type::DOUBLE:
      return element.get_double().value_unsafe();
    case Type::BOOL:
      return element.get_bool().value_unsafe();
    case Type::NULL_VALUE:
      break;
  }
  return {};
}

/// simdjson refuses an integer that needs more than 64 bits, which Go writes for any float below 1e21.
std::string with_long_integers_as_floats(std::string_view text) {
  constexpr size_t longest_safe = 19;
  std::string out;
  bool in_string = false;
  for (size_t at = 0; at < text.size();) {
    if (text[at] == '"') in_string = !in_string;
    const size_t number = in_string ? 0 : std::min(text.find_first_not_of("0123456789+-.eE", at), text.size()) - at;
    const std::string_view token = text.substr(at, std::max<size_t>(number, text[at] == '\\' ? 2 : 1));
    out += token;
    if (number > longest_safe && token.find_first_of(".eE") == std::string_view::npos) out += ".0";
    at += token.size();
  }
  return out;
}

/// The length of the UTF-8 sequence that starts the text, or 0 if it is malformed.
size_t sequence_length(std::string_view text) {
  const size_t length = std::countl_one(static_cast<unsigned char>(text[0]));
  return length <= text.size() && simdjson::validate_utf8(text.substr(0, length)) ? length : 0;
}

class Writer {
 public:
  explicit Writer(std::string_view indent) : indent_(indent) {}

  std::string take() { return std::move(out_); }

  void write(const Value& value) {
    switch (value.kind()) {
      case Value::Kind::Null:
        out_ += "null";
        return;
      case Value::Kind::Bool:
        out_ += value.boolean() ? "true" : "false";
        return;
      case Value::Kind::Int:
        out_ += std::to_string(value.integer());
        return;
      case Value::Kind::Float:
        return write_float(value);
      case Value::Kind::String:
        return write_string(value.text());
      case Value::Kind::List:
        return write_members('[', value.items(), ']');
      case Value::Kind::Map:
        return write_members('{', value.entries(), '}');
    }
  }

 private:
  void write(const Entry& entry) {
    write_string(entry.key.text());
    out_ += indent_.empty() ? ":" : ": ";
    write(entry.value);
  }

  template <class Member>
  void write_members(char open, std::span<const Member> members, char close) {
    out_ += open;
    ++depth_;
    for (const Member& member : members) {
      if (&member != members.data()) out_ += ',';
      break_line();
      write(member);
    }
    --depth_;
    if (!members.empty()) break_line();
    out_ += close;
  }

  void break_line() {
    if (indent_.empty()) return;
    out_ += '\n';
    for (int level = 0; level < depth_; ++level) out_ += indent_;
  }

  void write_float(const Value& value) {
    const double size = std::abs(value.number());
    if (!std::isfinite(size)) throw Error(value.position(), "{} is not a number that JSON can carry", value.number());
    if (size >= 0x1p53 && size < 1e21) {
      out_ += format_without_exponent(value.number());
      return;
    }
    const bool plain = size == 0 || (size >= 1e-6 && size < 1e21);
    std::array<char, 40> digits{};
    std::to_chars(digits.begin(), digits.end(), value.number(),
                  plain ? std::chars_format::fixed : std::chars_format::scientific);
    out_ += digits.data();
    if (!plain && out_.compare(out_.size() - 4, 3, "e-0") == 0) out_.erase(out_.size() - 2, 1);
  }

  void write_string(std::string_view text) {
    static constexpr auto plain = [] {
      std::array<bool, 256> table{};
      for (int c = ' '; c < 0x80; ++c) table[c] = c != '"' && c != '\\' && c != '<' && c != '>' && c != '&';
      return table;
    }();
    out_ += '"';
    while (!text.empty()) {
      size_t run = 0;
      while (run < text.size() && plain[static_cast<unsigned char>(text[run])]) ++run;
      out_.append(text.substr(0, run));
      text.remove_prefix(run);
      if (!text.empty()) text.remove_prefix(write_special(text));
    }
    out_ += '"';
  }

  /// Writes the first character, and answers how many bytes it had.
  size_t write_special(std::string_view text) {
    constexpr std::string_view named = "\"\\\n\r\t\b\f";
    const auto first = static_cast<unsigned char>(text[0]);
    if (const size_t index = named.find(text[0]); index != std::string_view::npos) {
      out_ += {'\\', "\"\\nrtbf"[index]};
    } else if (first < 0x80) {
      out_ += fmt::format("\\u{:04x}", first);
    } else if (text.starts_with("\u2028") || text.starts_with("\u2029")) {
      out_ += text.starts_with("\u2028") ? "\\u2028" : "\\u2029";
      return 3;
    } else if (const size_t length = sequence_length(text)) {
      out_.append(text.substr(0, length));
      return length;
    } else {
      out_ += "\\ufffd";
    }
    return 1;
  }

  std::string_view indent_;
  std::string out_;
  int depth_ = 0;
};

}  // namespace

Value parse_json(std::string_view text) {
  // An absent field's text has no address, which the parser would still copy from.
  if (text.empty()) text = "";
  // A parser keeps buffers many times the size of its largest input, so only small inputs share one.
  constexpr size_t small = 1 << 18;
  thread_local simdjson::dom::parser reused;
  simdjson::dom::parser single_use;
  simdjson::dom::element root;
  simdjson::dom::parser& parser = text.size() <= small ? reused : single_use;
  auto problem = parser.parse(text.data(), text.size()).get(root);
  if (problem == simdjson::NUMBER_ERROR) problem = parser.parse(with_long_integers_as_floats(text)).get(root);
  if (problem != simdjson::SUCCESS) throw Error({}, "invalid JSON: {}", simdjson::error_message(problem));
  return convert(root);
}

std::string to_json(const Value& value, std::string_view indent) {
  Writer writer(indent);
  writer.write(value);
  return writer.take();
}

}  // namespace drover
