#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <vector>

#include <fmt/format.h>
#include <toml++/toml.h>

#include "base/text.hpp"
#include "gotemplate/unicode.hpp"
#include "render/helm/conversions.hpp"
#include "value/json.hpp"
#include "value/yaml.hpp"
#include "value/yaml_scalar.hpp"

namespace drover::render::helm {
namespace {

std::string quote(std::string_view text) {
  constexpr std::string_view named = "\"\\\b\t\n\f\r";
  std::string out = "\"";
  for (const char c : text) {
    if (const size_t index = named.find(c); index != std::string_view::npos) {
      out += {'\\', "\"\\btnfr"[index]};
    } else if (static_cast<unsigned char>(c) < ' ' || c == 0x7F) {
      out += fmt::format("\\u{:04x}", c);
    } else {
      out += c;
    }
  }
  return out + '"';
}

std::string key_text(const Entry& entry) {
  const auto bare = [](char c) {
    return gotemplate::is_ascii_letter(c) || gotemplate::is_ascii_digit(c) || c == '_' || c == '-';
  };
  const std::string_view key = entry.key.text();
  return !key.empty() && std::ranges::all_of(key, bare) ? std::string(key) : quote(key);
}

bool is_table(const Value& value) {
  return value.is_map() || (!value.empty() && std::ranges::all_of(value.items(), &Value::is_map));
}

/// Plain values before tables, and no nulls.
std::vector<Entry> in_order(const Value& map) {
  std::vector<Entry> entries;
  std::ranges::copy_if(map.entries(), std::back_inserter(entries),
                       [](const Entry& entry) { return !entry.value.is_null(); });
  std::ranges::stable_partition(entries, [](const Entry& entry) { return !is_table(entry.value); });
  return entries;
}

std::string inline_text(const Value& value) {
  if (value.is_null()) throw Error({}, "toml: cannot encode array with nil element");
  if (value.is_string()) return quote(value.text());
  if (value.is_bool() || value.is_int()) return to_json(value);
  if (value.is_number()) {
    if (!std::isfinite(value.number())) return fmt::format("{}", value.number());
    const std::string digits = format_float(value.number());
    return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
  }
  std::vector<std::string> members;
  for (const Value& item : value.items()) members.push_back(inline_text(item));
  for (const Entry& entry : in_order(value)) members.push_back(key_text(entry) + " = " + inline_text(entry.value));
  return fmt::format("{}{}{}", value.is_map() ? '{' : '[', fmt::join(members, ", "), value.is_map() ? '}' : ']');
}

void write_table(const Value& table, const std::string& prefix, size_t depth, std::string& out) {
  const std::string indent(2 * depth, ' ');
  for (const Entry& entry : in_order(table)) {
    if (!is_table(entry.value)) {
      out += fmt::format("{}{} = {}\n", indent, key_text(entry), inline_text(entry.value));
      continue;
    }
    const std::string path = prefix + key_text(entry);
    const bool repeats = entry.value.is_list();
    for (const Value& inner : repeats ? entry.value.items() : std::span(&entry.value, 1)) {
      if (!out.empty() && (repeats || depth == 0)) out += '\n';
      out.append(indent).append(repeats ? "[[" : "[").append(path).append(repeats ? "]]\n" : "]\n");
      write_table(inner, path + ".", depth + 1, out);
    }
  }
}

Value convert(const toml::node& node, size_t depth) {
  if (depth > max_yaml_depth) throw std::length_error("the TOML is nested too deeply");
  if (const auto* table = node.as_table()) {
    std::vector<Entry> entries;
    for (const auto& [key, member] : *table) entries.push_back({key.str(), convert(member, depth + 1)});
    return Value::map(std::move(entries));
  }
  if (const auto* array = node.as_array()) {
    Value list = Value::list();
    for (const toml::node& item : *array) list.push_back(convert(item, depth + 1));
    return list;
  }
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* integer = node.as_integer()) return integer->get();
  if (const auto* real = node.as_floating_point()) return real->get();
  if (const auto* boolean = node.as_boolean()) return boolean->get();
  // Not an Error, which the chart would get as data.
  throw std::invalid_argument("dates and times in TOML are not supported");
}

}  // namespace

std::string to_toml(const Value& value) {
  if (value.is_null()) return "";
  if (!value.is_map() && is_table(value)) throw Error({}, "toml: top-level values must be Go maps or structs");
  if (!value.is_map()) return inline_text(value);
  std::string out;
  write_table(value, "", 0, out);
  return out;
}

Value parse_toml(std::string_view text) {
  // The library recurses on each part of a dotted key, with no limit.
  constexpr int most_dots = 10'000;
  if (std::ranges::count(text, '.') > most_dots) throw std::length_error("TOML with over 10000 dots is not supported");
  try {
    return convert(toml::parse(text), 0);
  } catch (const toml::parse_error& error) {
    throw Error({}, "toml: line {}: invalid TOML", error.source().begin.line);
  }
}

}  // namespace drover::render::helm
