#include "cli/remote/difference.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/remote/app_state.hpp"
#include "object/redaction.hpp"
#include "object/secret.hpp"
#include "review/line_diff.hpp"
#include "value/json.hpp"

namespace drover::cli::remote {
namespace {

Value state_in(const Value& item, std::string_view key) {
  return item[key].text().empty() ? Value() : parse_json(item[key].text());
}

/// `known` has only the fields that the application declares now. This adds, from `live`, those that only `target` has.
Value widened(Value known, const Value& live, const Value& target) {
  const bool lines_up = live.is_list() && target.is_list() && live.size() == target.size();
  if (lines_up && (known.is_null() || (known.is_list() && known.size() == live.size()))) {
    std::vector<Value>& items = known.edit_items();
    items.resize(live.size());
    for (size_t i = 0; i < items.size(); ++i) items[i] = widened(items[i], live.items()[i], target.items()[i]);
  }
  if (!live.is_map() || !target.is_map()) return known.is_null() ? live : known;
  if (known.is_null()) known = Value::map();
  for (const auto& [key, value] : target.entries()) {
    const Value field = widened(known[key.text()], live[key.text()], value);
    if (!field.is_null()) known.set(key.text(), field);
  }
  return known;
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines = split(text, '\n');
  if (!lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
}

std::string range_of(review::Lines part, review::Lines whole) {
  const size_t before = part.data() - whole.data();
  return part.size() > 1 ? fmt::format("{},{}", before + 1, before + part.size())
                         : std::to_string(before + part.size());
}

}  // namespace

std::vector<Difference> differences_in(const Value& resources) {
  std::vector<Difference> found;
  for (const Value& item : resources.items()) {
    Difference difference{id_in(item), state_in(item, "normalizedLiveState"), state_in(item, "predictedLiveState")};
    if (!item["hook"].boolean() && difference.live != difference.target) found.push_back(std::move(difference));
  }
  std::ranges::sort(found, {}, &Difference::id);
  return found;
}

std::vector<Difference> differences_from(const Value& resources, const std::vector<Value>& objects,
                                         const std::string& ns) {
  std::map<ObjectId, Value> items;
  std::map<GroupKind, bool> has_namespace;
  for (const Value& item : resources.items()) {
    if (!item["hook"].boolean()) items[id_in(item)] = item;
    has_namespace[id_in(item).type] = !item["namespace"].text().empty();
  }
  std::vector<Difference> found;
  for (Value target : objects) {
    if (const auto kind = has_namespace.find(GroupKind::of(target)); kind != has_namespace.end()) {
      if (!kind->second) target.edit("metadata").erase("namespace");
      if (kind->second && namespace_of(target).empty()) target.edit("metadata").set("namespace", ns);
    }
    const auto item = items.extract(ObjectId::of(target));
    Value live = item ? state_in(item.mapped(), "normalizedLiveState") : Value();
    if (live.is_map() && is_secret(target)) continue;
    if (live.is_map()) {
      // Of an object that is no longer declared, the API gives every field, the server's defaults too.
      const bool is_declared = state_in(item.mapped(), "targetState").is_map();
      live = widened(is_declared ? live : Value(), state_in(item.mapped(), "liveState"), target);
    }
    if (is_secret(target)) target = redact(target, {}, {.same = "++++++++", .changed = "++++++++"});
    if (live != target) found.push_back({ObjectId::of(target), live, target});
  }
  for (const auto& [id, item] : items) {
    if (Value live = state_in(item, "normalizedLiveState"); live.is_map()) found.push_back({id, std::move(live), {}});
  }
  std::ranges::sort(found, {}, &Difference::id);
  return found;
}

std::string normal_diff(std::string_view before, std::string_view after) {
  const std::vector<std::string_view> old_lines = lines_of(before);
  const std::vector<std::string_view> new_lines = lines_of(after);
  std::string text;
  for (const auto& [removed, added] : review::diff_lines(old_lines, new_lines)) {
    const char verb = removed.empty() ? 'a' : added.empty() ? 'd' : 'c';
    text += fmt::format("{}{}{}\n", range_of(removed, old_lines), verb, range_of(added, new_lines));
    for (const std::string_view line : removed) text += fmt::format("< {}\n", line);
    if (verb == 'c') text += "---\n";
    for (const std::string_view line : added) text += fmt::format("> {}\n", line);
  }
  return text;
}

}  // namespace drover::cli::remote
