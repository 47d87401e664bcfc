#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_map>

#include "value/diagnostic.hpp"
#include "value/json.hpp"
#include "value/patch.hpp"

namespace drover {
namespace {

constexpr std::string_view directive_key = "$patch";
enum class Directive : uint8_t { Merge, Replace, Delete };

Directive directive_of(const Value& map) {
  const Value* word = map.find(directive_key);
  if (word == nullptr || *word == "merge") return Directive::Merge;
  if (*word == "replace") return Directive::Replace;
  if (*word == "delete") return Directive::Delete;
  throw Error(word->position(), "$patch must be merge, replace or delete");
}

/// An item's text under each merge key, with "" where it has none.
using Identity = std::vector<std::string>;

Identity identity_of(const Value& item, std::span<const std::string> keys) {
  Identity identity;
  for (const std::string& key : keys) identity.push_back(scalar_text(item[key]));
  return identity;
}

/// Lets port 80 with no protocol and port 80 with TCP stand for the same item.
void complete_identities(std::vector<Identity>& identities) {
  std::unordered_map<std::string, std::vector<Identity*>> by_first_key;
  for (Identity& identity : identities) by_first_key[identity[0]].push_back(&identity);
  const auto agree = [](const std::string& one, const std::string& other) {
    return one == other || one.empty() || other.empty();
  };
  for (const auto& [first, alike] : by_first_key) {
    for (Identity* one : alike) {
      const Identity written = *one;
      for (Identity* other : alike) {
        if (!std::ranges::equal(written, *other, agree)) continue;
        for (size_t i = 0; i < written.size(); ++i) (*other)[i] = std::max((*other)[i], written[i]);
        *one = *other;
      }
    }
  }
}

/// A list whose items are found by their merge keys.
///
/// Kustomize has two ways to match an item that lacks a key, and which items survive a merge depends on both.
class KeyedList {
 public:
  KeyedList(std::span<const std::string> keys, std::span<const Value> items) : keys_(keys) {
    for (const Value& item : items) {
      if (!item.is_null() && !item.is_map()) {
        throw Error(item.position(), "this list is merged by {}, so each item must be a map", keys[0]);
      }
      if (!item.empty()) push_back(item);
    }
  }

  /// The first item that agrees with the parts of the identity that are given.
  Value* find(const Identity& identity) {
    const bool blank = std::ranges::all_of(identity, &std::string::empty);
    for (const size_t index : candidates(identity)) {
      const bool agrees = all_parts(identity, [&](const std::string& key, const std::string& part) {
        return (part.empty() && !blank) || (items_[index].contains(key) && scalar_text(items_[index][key]) == part);
      });
      if (agrees) return &items_[index];
    }
    return nullptr;
  }

  /// Replaces each item that has all the keys, where "" matches any text. Adds the item if none does.
  void put(const Identity& identity, const Value& item) {
    bool found = false;
    for (const size_t index : candidates(identity)) {
      const bool agrees = all_parts(identity, [&](const std::string& key, const std::string& part) {
        return items_[index].contains(key) && (part.empty() || scalar_text(items_[index][key]) == part);
      });
      if (agrees) items_[index] = identity.empty() ? Value() : item;
      found |= agrees && !identity.empty();
    }
    if (!found && !item.is_null()) push_back(item);
  }

  void remove(const Identity& identity) { put(identity, {}); }

  std::vector<Value> take() && {
    std::erase_if(items_, [](const Value& item) { return item.is_null(); });
    return std::move(items_);
  }

 private:
  void push_back(const Value& item) {
    by_first_key_[scalar_text(item[keys_[0]])].push_back(items_.size());
    items_.push_back(item);
  }

  std::vector<size_t> candidates(const Identity& identity) {
    if (!identity.empty() && !identity[0].empty()) return by_first_key_[identity[0]];
    std::vector<size_t> all(items_.size());
    std::iota(all.begin(), all.end(), 0);
    return all;
  }

  template <class Test>
  bool all_parts(const Identity& identity, Test test) const {
    return std::ranges::equal(keys_.first(identity.size()), identity, test);
  }

  std::span<const std::string> keys_;
  std::vector<Value> items_;  ///< null once removed
  std::unordered_map<std::string, std::vector<size_t>> by_first_key_;
};

/// Walks the whole target, even where the patch is silent: repeated items and blank values go from there too.
class Merger {
 public:
  explicit Merger(const MergeOptions& options) : options_(options) {}

  /// A null pointer stands for an absent value, and so does an empty answer.
  std::optional<Value> merge(const Value* target, const Value* patch, const MergeRule* rule) const {
    if (patch != nullptr && patch->is_null()) return std::nullopt;
    if (patch == nullptr && target == nullptr) return std::nullopt;
    if (patch == nullptr && !target->is_map() && !target->is_list()) {
      return options_.pass_scalar ? options_.pass_scalar(*target) : *target;
    }
    if (target == nullptr || target->is_null()) {
      // What the patch adds is merged with itself, which resolves the nulls and directives inside it.
      if (patch->is_list() && rule != nullptr && rule->merges_items && !rule->keys.empty()) {
        return Value::list(merge_items(patch->items(), patch->items(), *rule)).at(patch->position());
      }
      return patch->is_map() || patch->is_list() ? merge(patch, patch, rule) : *patch;
    }
    if (patch != nullptr && (patch->is_map() != target->is_map() || patch->is_list() != target->is_list())) {
      throw Error(patch->position(), "cannot merge {} into {}", describe(patch->kind()), describe(target->kind()));
    }
    if (target->is_map()) return merge_map(*target, patch, rule);
    if (target->is_list() && rule != nullptr && rule->merges_items) return merge_list(*target, patch, *rule);
    if (patch == nullptr) return *target;
    return !target->is_list() && options_.replace_scalar ? options_.replace_scalar(*target, *patch) : *patch;
  }

 private:
  const MergeRule* rule_for(const Value& object) const {
    const bool typed = options_.rule_for && object["kind"].is_string() && object["apiVersion"].is_string();
    return typed ? options_.rule_for(object) : nullptr;
  }

  static const MergeRule* member_rule(const MergeRule* rule, std::string_view key) {
    if (rule == nullptr) return nullptr;
    const auto found = rule->members.find(key);
    return found == rule->members.end() ? rule->other_members : found->second;
  }

  std::optional<Value> merge_map(const Value& target, const Value* patch, const MergeRule* rule) const {
    const Directive directive = patch == nullptr ? Directive::Merge : directive_of(*patch);
    if (directive == Directive::Delete) return std::nullopt;
    if (rule == nullptr) rule = rule_for(target);
    if (rule == nullptr && patch != nullptr) rule = rule_for(*patch);

    const Value& base = directive == Directive::Replace || (target.empty() && patch != nullptr) ? *patch : target;
    std::vector<Entry> entries;
    entries.reserve(base.size());
    const auto add = [&](const Value& key, const Value* old, const Value* change) {
      if (change != nullptr && key.text() == directive_key) return;
      std::optional<Value> merged = merge(old, change, member_rule(rule, key.text()));
      if (merged) entries.push_back({key, std::move(*merged)});
    };
    for (const auto& [key, old] : base.entries()) add(key, &old, patch == nullptr ? nullptr : patch->find(key.text()));
    if (patch != nullptr) {
      for (const auto& [key, change] : patch->entries()) {
        if (!base.contains(key.text())) add(key, nullptr, &change);
      }
    }
    return Value::map(std::move(entries)).at(base.position());
  }

  std::optional<Value> merge_list(const Value& target, const Value* patch, const MergeRule& rule) const {
    std::vector<Value> changes;
    if (patch != nullptr) changes.assign(patch->items().begin(), patch->items().end());
    // Only the first item with a directive can speak for the list, by having nothing else.
    const auto marked = std::ranges::find_if(changes, [](const Value& item) { return item.contains(directive_key); });
    Directive directive = Directive::Merge;
    if (marked != changes.end() && marked->size() == 1) {
      directive = directive_of(*marked);
      changes.erase(marked);
    }
    if (directive == Directive::Delete) return std::nullopt;
    const bool replaces = directive == Directive::Replace || patch == &target;
    const std::span<const Value> old = replaces ? changes : target.items();
    return Value::list(rule.keys.empty() ? merge_set(old, changes) : merge_items(old, changes, rule))
        .at(replaces ? patch->position() : target.position());
  }

  static std::vector<Value> merge_set(std::span<const Value> old, std::span<const Value> changes) {
    std::vector<Value> items;
    std::set<std::string> seen;
    for (const std::span<const Value> side : {changes, old}) {
      for (const Value& item : side) {
        if (item.is_map() || item.is_list()) throw Error(item.position(), "this list takes only scalars");
        if (!item.is_null() && seen.insert(scalar_text(item)).second) items.push_back(item);
      }
    }
    return items;
  }

  std::vector<Value> merge_items(std::span<const Value> old, std::span<const Value> changes,
                                 const MergeRule& rule) const {
    // A key that no item has does not count.
    std::vector<std::string> keys = rule.keys;
    std::erase_if(keys, [&](const std::string& key) {
      const auto lacks = [&](const Value& item) { return scalar_text(item[key]).empty(); };
      return std::ranges::all_of(old, lacks) && std::ranges::all_of(changes, lacks);
    });
    if (keys.empty()) keys = rule.keys;

    std::vector<Identity> identities;
    std::set<Identity> seen;
    for (const std::span<const Value> side : {changes, old}) {
      for (const Value& item : side) {
        Identity identity = identity_of(item, keys);
        if (seen.insert(identity).second) identities.push_back(std::move(identity));
      }
    }
    if (keys.size() > 1) complete_identities(identities);

    KeyedList kept(keys, old);
    KeyedList patched(keys, changes);
    KeyedList result(keys, {});
    for (const Identity& identity : identities) {
      Value* item = kept.find(identity);
      const Value* change = patched.find(identity);
      const Value merged = merge(item, change, &rule).value_or(Value());
      if (merged.empty()) {
        if (item != nullptr) item->erase(directive_key);
        kept.remove(identity);
        continue;
      }
      // Kustomize loses `$patch: replace` on an item that exists: the old item is put back over the new one below.
      const bool lost = item != nullptr && change != nullptr && item->identity() != change->identity() &&
                        directive_of(*change) == Directive::Replace;
      if (item != nullptr && !lost) *item = merged;
      result.put(identity, merged);
    }
    for (const Value& item : std::move(kept).take()) {
      Identity written;
      for (const std::string& key : keys) {
        if (item.contains(key)) written.push_back(scalar_text(item[key]));
      }
      if (keys.size() > 1) result.remove(written);
      result.put(written, item);
    }
    return std::move(result).take();
  }

  const MergeOptions& options_;
};

}  // namespace

Value strategic_merge(const Value& target, const Value& patch, const MergeOptions& options) {
  return Merger(options).merge(&target, &patch, nullptr).value_or(Value());
}

std::string scalar_text(const Value& value) {
  return value.is_number() || value.is_bool() ? to_json(value) : value.string();
}

}  // namespace drover
