#include "render/helm/values.hpp"

#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include "base/text.hpp"
#include "gotemplate/literals.hpp"
#include "gotemplate/template.hpp"
#include "value/excerpt.hpp"
#include "value/json.hpp"
#include "value/yaml.hpp"

namespace drover::render::helm {
namespace {

// The first two are Helm's.
constexpr int64_t max_index = 65536;
constexpr size_t max_steps = 62;
constexpr size_t max_padding = 1'000'000;

Value with_position(Value value, Position position) {
  if (value.is_list()) {
    for (Value& item : value.edit_items()) item = with_position(item, position);
  } else if (value.is_map()) {
    for (Entry& entry : value.edit_entries()) entry.value = with_position(entry.value, position);
  }
  return std::move(value).at(position);
}

class SetParser {
 public:
  SetParser(SetFlag flag, std::string_view text, Position position, const ReadFile& read)
      : flag_(flag), text_(text), position_(position), read_(read) {}

  void apply(Value& values) {
    if (flag_ == SetFlag::Json && trim(text_).starts_with('{')) {
      values = merge_values(values, parse_json_text(text_));
      return;
    }
    while (!done()) {
      const std::vector<Step> path = read_path();
      if (path.empty()) return;
      const bool cut_short = done() && flag_ != SetFlag::Json && flag_ != SetFlag::Literal;
      assign(values, path, read_value().at(position_), cut_short);
    }
  }

 private:
  struct Step {
    std::string key;
    int64_t index = -1;
  };

  bool done() const { return at_ == text_.size(); }
  bool take(char c) {
    const bool found = !done() && text_[at_] == c;
    at_ += found ? 1 : 0;
    return found;
  }
  /// The text may hold a password, even where a key is expected.
  [[noreturn]] void fail(std::string_view problem) const {
    throw Error(position_, "cannot set a value: {}, at character {}", problem, at_);
  }

  std::string read_until(std::string_view stops) {
    std::string text;
    for (; !done() && stops.find(text_[at_]) == std::string_view::npos; ++at_) {
      if (flag_ != SetFlag::Literal && take('\\') && done()) break;
      text += text_[at_];
    }
    return text;
  }

  /// Reads past the equals sign. Empty if the text ends after a dot or an index, which Helm lets pass.
  std::vector<Step> read_path() {
    std::vector<Step> path;
    do {
      if (done()) return {};
      path.push_back({read_until(flag_ == SetFlag::Literal ? "=[." : "=[.,")});
      while (take('[') && path.size() <= max_steps) {
        const auto index = gotemplate::parse_integer(read_until("]"), 10);
        if (!take(']') || !index || *index < 0 || *index > max_index) fail("an index must be a number from 0 to 65536");
        path.push_back({.index = *index});
        if (done()) return {};
      }
      if (path.size() > max_steps) fail("the key is nested too deeply");
    } while (take('.'));
    if (!take('=')) fail("a key has no value");
    return path;
  }

  Value read_value() {
    if (flag_ == SetFlag::Literal) return read_until("");
    if (flag_ == SetFlag::Json) return read_json();
    if (done()) return "";
    Value value = take('{') ? read_list() : convert(read_until(","));
    take(',');
    return value;
  }

  Value read_list() {
    Value list = Value::list();
    do {
      list.push_back(convert(read_until(",}")).at(position_));
    } while (take(','));
    if (!take('}')) fail("a list has no closing brace");
    return list;
  }

  Value convert(const std::string& text) const {
    if (flag_ == SetFlag::File) return read_ ? read_(text) : (fail("files cannot be read here"), "");
    if (flag_ == SetFlag::String) return text;
    const std::string word = to_lower(text);
    if (word == "true" || word == "false") return word == "true";
    if (word == "null") return {};
    const auto number = gotemplate::parse_integer(text, 10);
    return number && (text == "0" || text[0] != '0') ? Value(*number) : Value(text);
  }

  Value read_json() {
    const size_t start = at_;
    bool in_string = false;
    for (int depth = 0; !done() && (in_string || depth > 0 || text_[at_] != ','); ++at_) {
      const char c = text_[at_];
      if (c == '"') in_string = !in_string;
      if (!in_string) depth += c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0;
      if (take('\\') && done()) break;
    }
    const std::string_view json = trim(text_.substr(start, at_ - start));
    take(',');
    return json.empty() ? Value() : parse_json_text(json);
  }

  Value parse_json_text(std::string_view json) const {
    try {
      return with_position(gotemplate::with_float_numbers(parse_json(json)), position_);
    } catch (const Error& error) {
      fail(error.diagnostic.message);
    }
  }

  void assign(Value& target, std::span<const Step> path, const Value& value, bool cut_short) {
    if (path.empty()) {
      target = value;
      return;
    }
    const Step& step = path.front();
    const std::span<const Step> rest = path.subspan(1);
    const bool wants_list = !rest.empty() && rest.front().index >= 0;
    if (step.index < 0) {
      if (step.key.empty()) return;
      const Value* present = target.find(step.key);
      if (!rest.empty() && present != nullptr && !(wants_list ? present->is_list() : present->is_map())) {
        fail(fmt::format("a step of the key is already {}", describe(present->kind())));
      }
      if (present == nullptr) target.set({Value(step.key).at(position_), {}});
      return assign(target.edit(step.key), rest, value, cut_short);
    }
    std::vector<Value>& items = target.edit_items();
    const auto index = static_cast<size_t>(step.index);
    if (index >= items.size()) {
      // Helm loses the new item of "a[0].b=" when nothing follows.
      if (cut_short && std::ranges::any_of(rest, [](const Step& later) { return later.index < 0; })) return;
      padding_ += index - items.size();
      if (padding_ > max_padding) fail("the indexes make too many items");
      items.resize(index + 1);
    }
    if (wants_list && !items[index].is_null() && !items[index].is_list()) fail("an item is not a list");
    assign(items[index], rest, value, cut_short);
  }

  SetFlag flag_;
  std::string_view text_;
  Position position_;
  const ReadFile& read_;
  size_t at_ = 0;
  size_t padding_ = 0;
};

}  // namespace

Value parse_values(const Source& source, Diagnostics* repeated_keys) try {
  Value values = Value::map();
  Diagnostics repeats;
  for (const Value& document :
       parse_yaml_documents(source, {.repeated_keys = repeated_keys == nullptr ? nullptr : &repeats})) {
    if (!document.is_map() && !document.is_null()) {
      throw Error(document.position(), "values must be a map, not {}", describe(document.kind()));
    }
    values = merge_values(std::move(values), gotemplate::with_float_numbers(document));
  }
  // Any value may be on its way to a Secret.
  for (Diagnostic& repeat : repeats) hide_value(repeated_keys->emplace_back(std::move(repeat)).location);
  return values;
} catch (Error& error) {
  hide_value(error.diagnostic.location);
  throw;
}

Value merge_values(Value base, const Value& over) {
  if (base.empty() && over.is_map()) return over;
  for (const auto& [key, value] : over.entries()) {
    const Value& present = base[key.text()];
    base.set({key, value.is_map() && present.is_map() ? merge_values(present, value) : value});
  }
  return base;
}

void apply_set(Value& values, SetFlag flag, std::string_view text, Position written_at, const ReadFile& read) {
  SetParser(flag, text, written_at, read).apply(values);
}

}  // namespace drover::render::helm
