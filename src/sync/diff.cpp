#include "sync/diff.hpp"

#include <map>

#include <fmt/core.h>

#include "base/text.hpp"
#include "object/identity.hpp"
#include "object/redaction.hpp"
#include "object/secret.hpp"
#include "object/sensitive.hpp"
#include "sync/fingerprint.hpp"

namespace drover::sync {
namespace {

constexpr Masks masks{hidden_value, hidden_changed_value};

/// Empty unless every item has a name of its own.
std::map<std::string_view, const Value*> by_name(const Value& list) {
  std::map<std::string_view, const Value*> items;
  for (const Value& item : list.items()) {
    if (!item["name"].is_string() || !items.emplace(item["name"].text(), &item).second) return {};
  }
  return items;
}

class Comparison {
 public:
  std::vector<FieldChange> changes;

  void compare(const std::string& path, const Value* before, const Value* after) {
    if (before == nullptr || after == nullptr) return record(path, before, after);
    if (*before == *after) return;
    if (before->is_map() && after->is_map()) return compare_maps(path, *before, *after);
    const size_t found = changes.size();
    if (before->is_list() && after->is_list()) compare_lists(path, *before, *after);
    if (changes.size() == found) record(path, before, after);
  }

 private:
  void record(const std::string& path, const Value* before, const Value* after) {
    FieldChange& change = changes.emplace_back(FieldChange{path});
    if (before != nullptr) change.before = *before;
    if (after != nullptr) change.after = *after;
  }

  void compare_maps(const std::string& path, const Value& before, const Value& after) {
    for (const auto& [key, value] : before.entries())
      compare(member_path(path, key.text()), &value, after.find(key.text()));
    for (const auto& [key, value] : after.entries()) {
      if (!before.contains(key.text())) record(member_path(path, key.text()), nullptr, &value);
    }
  }

  void compare_lists(const std::string& path, const Value& before, const Value& after) {
    auto old_items = by_name(before);
    auto new_items = by_name(after);
    if (!old_items.empty() && !new_items.empty()) {
      for (const auto& [name, item] : new_items) old_items.try_emplace(name, nullptr);
      for (const auto& [name, item] : old_items) compare(fmt::format("{}[name={}]", path, name), item, new_items[name]);
    } else if (before.size() == after.size()) {
      for (size_t i = 0; i < before.size(); ++i)
        compare(fmt::format("{}[{}]", path, i), &before.items()[i], &after.items()[i]);
    }
  }
};

}  // namespace

bool overlap(std::string_view path, std::string_view other) {
  if (path.size() < other.size()) std::swap(path, other);
  return path.starts_with(other) && (path.size() == other.size() || contains(".[", path.substr(other.size(), 1)));
}

std::vector<FieldChange> diff(const Value& before, const Value& after) {
  const SensitiveFields sensitive(before, after);
  const Value old_state = before.is_null() ? Value::map() : content_of(redact(sensitive.hide(before), {}, masks));
  const Value new_state = after.is_null() ? Value::map() : content_of(redact(after, before, masks));
  Comparison comparison;
  comparison.compare("", &old_state, &new_state);
  return comparison.changes;
}

std::string redact_text(std::string_view text, const Value& object) {
  constexpr size_t shortest = 4;  // shorter ones would match ordinary words, and give themselves away by that
  std::string result = SensitiveFields(object).hide_in(std::string(text), object);
  if (!is_secret(object)) return result;
  for (const auto& [key, value] : object["data"].entries()) {
    for (const std::string& form : {value.string(), from_base64(value.text()).value_or("")}) {
      if (form.size() >= shortest) result = replace_all(result, form, hidden_value);
    }
  }
  return result;
}

}  // namespace drover::sync
