#include "render/options.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "value/diagnostic.hpp"
#include "value/json.hpp"

namespace drover::render {
namespace {

const Value& option_of_kind(const Value& options, std::string_view key, Value::Kind kind) {
  const Value& value = options[key];
  if (value.is_null() || value.kind() == kind) return value;
  throw Error(value.position(), "{} must be {}, not {}", key, describe(kind), describe(value.kind()));
}

void collect_substitutions(const Value& value, const BuildVariables& variables, Value& substituted) {
  if (contains(value.text(), "$")) substituted.push_back(variables.substitute(value.text()));
  for (const Value& item : value.items()) collect_substitutions(item, variables, substituted);
  for (const Entry& entry : value.entries()) collect_substitutions(entry.value, variables, substituted);
}

}  // namespace

std::string text_option(const Value& options, std::string_view key) {
  return option_of_kind(options, key, Value::Kind::String).string();
}

bool flag_option(const Value& options, std::string_view key) {
  return option_of_kind(options, key, Value::Kind::Bool).boolean();
}

std::span<const Value> list_option(const Value& options, std::string_view key, Value::Kind item_kind) {
  const std::span<const Value> items = option_of_kind(options, key, Value::Kind::List).items();
  for (const Value& item : items) {
    if (item.kind() == item_kind) continue;
    throw Error(item.position(), "each of {} must be {}, not {}", key, describe(item_kind), describe(item.kind()));
  }
  return items;
}

void require_known_options(const Value& options, std::initializer_list<std::string_view> keys) {
  if (!options.is_null() && !options.is_map()) {
    throw Error(options.position(), "expected a map, not {}", describe(options.kind()));
  }
  for (const Entry& entry : options.entries()) {
    if (std::ranges::find(keys, entry.key.text()) != keys.end()) continue;
    throw Error(entry.key.position(), "unknown field \"{}\"", entry.key.text());
  }
}

std::string plain_kube_version(std::string_view version) {
  const std::string_view rest = version.substr(version.starts_with('v') ? 1 : 0);
  const std::string_view numbers = trim(rest.substr(0, rest.find_first_not_of("0123456789.")), ".");
  if (!version.empty() && !contains(numbers, ".")) throw Error({}, "\"{}\" is not a Kubernetes version", version);
  return std::string(numbers);
}

// The odd cases are those of Go's os.Expand, which follows the shell.
std::string BuildVariables::substitute(std::string_view text) const {
  std::string result;
  for (size_t mark = text.find('$'); mark != std::string_view::npos; mark = text.find('$')) {
    result += text.substr(0, mark);
    text.remove_prefix(mark + 1);
    std::string_view name;
    size_t length = 0;
    if (text.starts_with('{')) {
      const size_t end = text.find('}');
      name = end == std::string_view::npos ? "" : text.substr(1, end - 1);
      length = end == std::string_view::npos ? 1 : end + 1;
    } else if (!text.empty() && contains("*#$@!?-0123456789", text.substr(0, 1))) {
      name = text.substr(0, length = 1);
    } else {
      length =
          std::ranges::find_if(text, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; }) - text.begin();
      name = text.substr(0, length);
    }
    if (length == 0 || name == "$") result += '$';
    if (const auto found = values.find(std::string(name)); found != values.end()) result += found->second;
    text.remove_prefix(length);
  }
  return result.append(text);
}

std::string BuildVariables::fingerprint(const Value& options) const {
  Value parts = Value::list({options});
  collect_substitutions(options, *this, parts);
  return to_json(parts);
}

}  // namespace drover::render
