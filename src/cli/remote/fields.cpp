#include "cli/remote/fields.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/remote/input.hpp"

namespace drover::cli::remote {
namespace {

bool has_items(const Field& field) {
  return field.gather != Gather::Last;
}

std::string key_of(const Field& field, const Value& item) {
  if (field.key != nullptr) return field.key(item);
  return item.is_map() ? item["name"].string() : item.string();
}

void merge(const Field& field, std::vector<Value>& items, const std::string& word) {
  const bool removes = word.starts_with('!') && field.parse == as_text && field.key == nullptr;
  const Value item = field.parse(word.substr(removes ? 1 : 0));
  const auto is_same = [&](const Value& other) { return key_of(field, other) == key_of(field, item); };
  if (removes) {
    std::erase_if(items, is_same);
  } else if (const auto found = std::ranges::find_if(items, is_same); found != items.end()) {
    *found = item;
  } else {
    items.push_back(item);
  }
}

Value gathered(const Field& field, const std::vector<std::string>& words, const Value& before) {
  if (field.gather == Gather::Last) return field.parse(words.back());
  Value result = field.gather == Gather::Merge ? before : Value();
  for (const std::string& word : words) {
    if (word.empty()) continue;
    if (field.gather == Gather::Merge) {
      merge(field, result.edit_items(), word);
    } else if (field.gather == Gather::Map) {
      const Value pair = to_pair(word);
      result.set(pair["name"].text(), pair["value"]);
    } else {
      result.push_back(field.parse(word));
    }
  }
  return result.empty() ? Value() : result;
}

}  // namespace

Value as_text(const std::string& word) {
  return word.empty() ? Value() : Value(word);
}

Value as_number(const std::string& word) {
  int64_t number = 0;
  const auto [end, problem] = std::from_chars(word.data(), word.data() + word.size(), number);
  if (problem != std::errc() || *end != '\0') throw Error({}, "expected a whole number");
  return number;
}

Value as_duration(const std::string& word) {
  if (!parse_duration(word)) throw Error({}, "expected a duration such as 30s or 1h");
  return word;
}

Value as_file(const std::string& word) {
  return read_source(word);
}

Value as_switch(const std::string& word) {
  return word == "true" ? Value(true) : Value();
}

Value as_bool(const std::string& word) {
  return word == "true";
}

Value as_parts(const std::string& word, char separator, const std::vector<std::string_view>& keys) {
  const std::vector<std::string_view> parts = split(word, separator);
  if (parts.size() != keys.size()) throw Error({}, "expected {}", fmt::join(keys, std::string(1, separator)));
  Value map;
  for (size_t i = 0; i < keys.size(); ++i) map.set(keys[i], parts[i]);
  return map;
}

Flags FieldFlags::to_set() {
  Flags flags;
  flags.reserve(fields_.size());
  for (size_t i = 0; i < fields_.size(); ++i) {
    const Field& field = fields_[i];
    Flag& flag = flags.emplace_back(Flag{.names = std::string(field.names),
                                         .target = &given_[i].words,
                                         .type = std::string(field.type),
                                         .help = std::string(field.help),
                                         .splits_at_commas = field.gather == Gather::CommaList});
    if (!has_items(field)) flag.target = [&words = given_[i].words](const std::string& word) { words = {word}; };
    if (field.type.empty()) flag.target = &given_[i].on;
    if (field.path.empty()) flag.target = Flag::Unsupported();
    if (has_items(field)) flag.help += "; repeatable";
  }
  return flags;
}

Flags FieldFlags::to_unset() {
  Flags flags;
  for (size_t i = 0; i < fields_.size(); ++i) {
    const Field& field = fields_[i];
    if (field.unset.empty()) continue;
    if (has_items(field)) {
      flags.push_back({std::string(field.unset), &given_[i].words, "NAME",
                       fmt::format("Remove it from {}; repeatable", field.path)});
    } else {
      flags.push_back({std::string(field.unset), &given_[i].on, "", fmt::format("Remove {}", field.path)});
    }
  }
  return flags;
}

bool FieldFlags::empty() const {
  return std::ranges::all_of(given_, &Given::empty);
}

const FieldFlags::Given& FieldFlags::given_to(std::string_view names) const {
  return given_.at(std::ranges::find(fields_, names, &Field::names) - fields_.begin());
}

bool FieldFlags::has(std::string_view names) const {
  return !given_to(names).empty();
}

std::optional<std::string> FieldFlags::word(std::string_view names) const {
  const std::vector<std::string>& words = given_to(names).words;
  return words.empty() ? std::nullopt : std::optional(words.back());
}

void FieldFlags::set(Value& object) const {
  for (size_t i = 0; i < fields_.size(); ++i) {
    const Field& field = fields_[i];
    const Given& given = given_[i];
    if (given.empty()) continue;
    try {
      set_field(object, field.path,
                given.on ? field.parse(*given.on ? "true" : "false")
                         : gathered(field, given.words, field_at(object, field.path)));
    } catch (Error& error) {
      error.diagnostic.message = fmt::format("{}: {}", split(field.names, ',').back(), error.diagnostic.message);
      throw Error(error.diagnostic);
    }
  }
}

void FieldFlags::unset(Value& object) const {
  for (size_t i = 0; i < fields_.size(); ++i) {
    const Field& field = fields_[i];
    if (given_[i].on.value_or(false)) set_field(object, field.path, {});
    for (const std::string& word : given_[i].words) {
      Value list = field_at(object, field.path);
      std::erase_if(list.edit_items(), [&](const Value& item) { return key_of(field, item) == key_of(field, word); });
      set_field(object, field.path, list.empty() ? Value() : list);
    }
  }
}

const Value& field_at(const Value& object, std::string_view path) {
  const Value* value = &object;
  for (const std::string_view key : split(path, '.')) value = &(*value)[key];
  return *value;
}

void set_field(Value& object, std::string_view path, const Value& value) {
  const size_t dot = path.find('.');
  const std::string_view key = path.substr(0, dot);
  if (value.is_null() && field_at(object, path).is_null()) return;
  if (dot != std::string_view::npos) {
    set_field(object.edit(key), path.substr(dot + 1), value);
    if (object[key].empty()) object.erase(key);
  } else if (value.is_null()) {
    object.erase(key);
  } else {
    object.set(key, value);
  }
}

}  // namespace drover::cli::remote
