#include "fleet/appset/ignored_fields.hpp"

#include <algorithm>
#include <charconv>
#include <ranges>

#include "fleet/ignore_rules.hpp"
#include "object/identity.hpp"
#include "script/jq.hpp"
#include "value/diagnostic.hpp"
#include "value/patch.hpp"

namespace drover::fleet {
namespace {

/// Keys, and indexes of lists.
using Path = std::vector<Value>;

struct Rule {
  std::string application;  ///< "" stands for all
  Value text;
  bool is_jq = false;
};

const Value* child_of(const Value* parent, const Value& step) {
  if (parent == nullptr) return nullptr;
  if (step.is_string()) return parent->find(step.text());
  const auto index = static_cast<size_t>(step.integer());
  return index < parent->items().size() ? &parent->items()[index] : nullptr;
}

const Value* find(const Value& root, std::span<const Value> path) {
  const Value* node = &root;
  for (const Value& step : path) node = child_of(node, step);
  return node;
}

Path pointed_at(const Value& pointer, const Value& root) {
  Path path;
  for (const std::string& word : parse_pointer(pointer.text()).value_or(std::vector<std::string>())) {
    unsigned index = 0;
    const auto [end, problem] = std::from_chars(word.data(), word.data() + word.size(), index);
    const Value* parent = find(root, path);
    const bool is_index = problem == std::errc() && *end == '\0' && (parent == nullptr || !parent->is_map());
    path.push_back(is_index ? Value(index) : Value(word));
  }
  return path;
}

Value jq_paths_in(Value application, const Value& expression) try {
  application.erase("status");
  return script::jq_paths(expression.text(), application);
} catch (const std::exception& problem) {
  throw Error(expression.position(), "the jq expression failed: {}", problem.what());
}

/// As in jq, a path is listed even if its last steps lead nowhere.
std::vector<Path> evaluate(const Rule& rule, const Value& root) {
  if (!rule.is_jq) return {pointed_at(rule.text, root)};
  std::vector<Path> paths;
  const Value found = jq_paths_in(root, rule.text);
  for (const Value& steps : found.items()) {
    Path& path = paths.emplace_back();
    for (const Value& step : steps.items()) {
      if (!step.is_string() && step.integer(-1) < 0)
        throw Error(rule.text.position(), "slices and negative indexes are not implemented in jqPathExpressions");
      path.push_back(step);
    }
  }
  std::erase(paths, Path());
  return paths;
}

enum class Change : uint8_t { Set, Insert, Erase };

/// Makes missing maps on the way, but no items of lists.
void change(Value& node, std::span<const Value> path, Change how, const Value& value = {}) {
  const Value& step = path.front();
  const bool exists = child_of(&node, step) != nullptr;
  const bool needs_item = std::ranges::any_of(path.first(path.size() - 1), &Value::is_int);
  if (!exists && (how == Change::Erase || needs_item)) return;
  if (path.size() > 1) {
    change(step.is_string() ? node.edit(step.text()) : node.edit_items()[step.integer()], path.subspan(1), how, value);
  } else if (step.is_string()) {
    how == Change::Erase ? void(node.erase(step.text())) : node.set(step.text(), value);
  } else {
    std::vector<Value>& items = node.edit_items();
    auto place = items.begin() + std::min(step.integer(), std::ssize(items));
    if (exists && how != Change::Insert) place = items.erase(place);
    if (how != Change::Erase) items.insert(place, value);
  }
}

void keep_matches(const Rule& rule, Value& generated, const Value& stored) {
  const std::vector<Path> ours = evaluate(rule, generated);
  const std::vector<Path> theirs = evaluate(rule, stored);
  const auto take = [&](const Path& to, const Path& from) {
    const Value* value = find(stored, from);
    value == nullptr ? change(generated, to, Change::Erase) : change(generated, to, Change::Set, *value);
  };
  const auto is_in_list = [](const Path& path) { return std::ranges::any_of(path, &Value::is_int); };
  // Pairing them in order follows an item that the template has moved.
  if (ours.size() == theirs.size() && std::ranges::all_of(ours, is_in_list)) {
    for (size_t index = ours.size(); index-- > 0;) take(ours[index], theirs[index]);
    return;
  }
  // One side has more items or keys. Where whole ones are ignored the stored ones stay, and otherwise the template
  // decides.
  const Value declared = generated;
  const auto is_whole = [&](const Path& path, const Value& other) {
    return path.back().is_int() || (!is_in_list(path) && find(other, path) == nullptr);
  };
  for (const Path& path : ours | std::views::reverse) {
    if (is_whole(path, stored)) {
      change(generated, path, Change::Erase);
    } else if (std::ranges::count(theirs, path) > 0) {
      take(path, path);
    }
  }
  for (const Path& path : theirs) {
    const Value* value = find(stored, path);
    if (is_whole(path, declared) && value != nullptr) change(generated, path, Change::Insert, *value);
  }
}

}  // namespace

struct IgnoredDifferences::Rules {
  std::vector<Rule> all;
};

IgnoredDifferences::IgnoredDifferences(const Value& entries) {
  Rules rules;
  for (const Value& entry : entries.items()) {
    Diagnostics errors;
    const IgnoredFields fields = IgnoredFields::parse(entry, errors);
    if (!errors.empty()) throw Error(errors.front());
    for (const std::string& pointer : fields.json_pointers) rules.all.push_back({fields.name, pointer});
    for (const Value& expression : fields.jq_expressions) rules.all.push_back({fields.name, expression, true});
  }
  if (!rules.all.empty()) rules_ = std::make_shared<const Rules>(std::move(rules));
}

Value IgnoredDifferences::keep(Value generated, const Value& stored) const {
  if (!rules_) return generated;
  for (const Rule& rule : rules_->all) {
    if (rule.application.empty() || rule.application == name_of(stored)) keep_matches(rule, generated, stored);
  }
  return generated;
}

}  // namespace drover::fleet
