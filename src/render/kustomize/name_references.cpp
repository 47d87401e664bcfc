#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "object/identity.hpp"
#include "render/kustomize/steps.hpp"

namespace drover::render::kustomize {
namespace {

using Affixes = std::vector<std::string>;
constexpr std::array affix_kinds{&History::prefixes, &History::suffixes};

/// Whether two objects got the same prefixes or suffixes from the overlays that they share.
bool end_alike(const Affixes& one, const Affixes& other, bool allow_none) {
  if (one.empty() || other.empty()) return allow_none || one.size() == other.size();
  const auto shared = static_cast<ptrdiff_t>(std::min(one.size(), other.size()));
  return std::equal(one.end() - shared, one.end(), other.end() - shared);
}

/// The last `count` affixes, last first, so that a shared ending is a shared start.
std::string affix_key(const Affixes& affixes, size_t count) {
  std::string key;
  for (size_t i = 1; i <= count; ++i) key += affixes[affixes.size() - i] + ",";
  return key;
}

/// The renamed objects that a reference could mean, before their affixes are compared.
struct Candidates {
  std::vector<size_t> all;
  /// One base under a thousand prefixes gives a thousand candidates, so they are indexed.
  std::array<TextIndex, 2> by_affixes;

  std::vector<size_t> that_may_end_like(const History& history) const {
    const size_t kind = by_affixes[0].distinct_texts() >= by_affixes[1].distinct_texts() ? 0 : 1;
    const Affixes& affixes = history.*affix_kinds[kind];
    std::vector<size_t> found = by_affixes[kind].starting_with(affix_key(affixes, affixes.size()));
    for (size_t count = 0; count < affixes.size(); ++count) {
      std::ranges::copy(by_affixes[kind].equal_to(affix_key(affixes, count)), std::back_inserter(found));
    }
    return sorted_set(std::move(found));
  }
};

/// One field's view of the objects that it may name.
struct Lookup {
  const Resource& referrer;
  const std::set<std::string>& namespaces;  ///< that the referrer sees; empty for all
  const Type& target;
  const FieldSpec& spec;
};

class Renames {
 public:
  Renames(Build& build, ResourceSet& set) : build_(build), set_(set) {
    for (const size_t index : set.all()) {
      const Resource& resource = set[index];
      moves_[resource.original().ns].insert(resource.current.ns);
      for (const Name& name : resource.history.names) {
        by_old_name_[name.name].push_back(index);
        by_place_[key("now", resource.current.ns, name.name)].push_back(index);
        by_place_[key("first", resource.original().ns, name.name)].push_back(index);
        if (resource.history.needs_hash) hashed_.insert(key(name.kind, "", name.name));
      }
    }
  }

  bool empty() const { return by_old_name_.empty(); }

  void follow(const Lookup& lookup, Value& field) {
    if (field.is_list()) {
      for (Value& item : field.edit_items()) follow(lookup, item);
    } else if (field.is_map()) {
      if (!field.contains("name")) throw Error(field.position(), "this reference has no name");
      const Resource* found = choose(lookup, field["name"], field.find("namespace"), true);
      if (found == nullptr) return;
      rewrite(field.edit("name"), found->current.name);
      if (!namespace_of(found->object).empty()) rewrite(field.edit("namespace"), namespace_of(found->object));
    } else if (const Resource* found = choose(lookup, field, nullptr, false)) {
      rewrite(field, found->current.name);
    }
  }

 private:
  static std::string key(std::string_view one, std::string_view two, std::string_view three) {
    return std::string(one).append("\n").append(two).append("\n").append(three);
  }

  static void rewrite(Value& field, std::string_view text) {
    if (scalar_text(field) != text) field = Value(text).at(field.position());
  }

  static std::optional<Type> role_type(const Lookup& lookup) {
    const Value& role = lookup.referrer.object["roleRef"];
    if (!lookup.spec.path.ends_with("roleRef/name") || !role.contains("apiGroup") || !role.contains("kind"))
      return std::nullopt;
    return Type{.group = role["apiGroup"].string(), .kind = role["kind"].string()};
  }

  /// A namespace in a reference means the objects that started there, or if none did, those that are there now.
  bool is_first_namespace(const Lookup& lookup, const std::string& ns) const {
    const auto found = moves_.find(ns);
    if (found == moves_.end()) return false;
    return lookup.namespaces.empty() || std::ranges::any_of(lookup.namespaces, [&](const std::string& seen) {
             return found->second.contains(seen);
           });
  }

  std::vector<size_t> once_called(const Lookup& lookup, const std::string& name, const Value* written_ns) {
    const std::string ns = written_ns == nullptr ? "" : scalar_text(*written_ns);
    const bool first = written_ns != nullptr && is_first_namespace(lookup, ns);
    if (lookup.namespaces.empty()) {
      return written_ns == nullptr ? by_old_name_[name] : by_place_[key(first ? "first" : "now", ns, name)];
    }
    std::vector<size_t> found;
    for (const std::string& seen : lookup.namespaces) {
      const auto there = by_place_.find(key("now", seen, name));
      if (there == by_place_.end()) continue;
      std::ranges::copy_if(there->second, std::back_inserter(found), [&](size_t index) {
        const Resource& resource = set_[index];
        const bool reachable = seen == lookup.referrer.current.ns || resource.is_cluster_scoped() ||
                               (resource.type.kind == "ServiceAccount" && namespace_of(resource.object) == seen);
        return reachable && (written_ns == nullptr || (first ? resource.original() : resource.current).ns == ns);
      });
    }
    return found;
  }

  const Candidates& candidates(const Lookup& lookup, const std::string& name, const Value* ns) {
    const std::optional<Type> role = role_type(lookup);
    const auto [known, added] = candidates_.try_emplace(
        fmt::format("{}\n{}\n{}\n{}\n{}\n{}", fmt::ptr(&lookup.target), name, ns == nullptr ? "*" : scalar_text(*ns),
                    role ? role->sort_text() : "", lookup.referrer.current.ns, fmt::join(lookup.namespaces, " ")));
    Candidates& found = known->second;
    if (!added) return found;
    for (const size_t index : sorted_set(once_called(lookup, name, ns))) {
      const Resource& resource = set_[index];
      const auto was = [&](const Type& type) {
        return std::ranges::any_of(resource.history.names,
                                   [&](const Name& old) { return type.selects(resource.type_when(old)); });
      };
      if (was(lookup.target) && (!role || was(*role))) found.all.push_back(index);
    }
    for (size_t kind = 0; kind < affix_kinds.size() && found.all.size() > 1; ++kind) {
      for (const size_t index : found.all) {
        const Affixes& affixes = set_[index].history.*affix_kinds[kind];
        found.by_affixes[kind].add(affix_key(affixes, affixes.size()), index);
      }
    }
    return found;
  }

  const Resource* choose(const Lookup& lookup, const Value& field, const Value* ns, bool sets_namespace) {
    const std::string name = scalar_text(field);
    if (!by_old_name_.contains(name)) return nullptr;
    const Candidates& possible = candidates(lookup, name, ns);
    if (possible.all.empty()) warn_if_dangling(lookup, field);
    if (possible.all.size() <= 1) return possible.all.empty() ? nullptr : &set_[possible.all[0]];

    const History& own = lookup.referrer.history;
    std::vector<size_t> found = possible.that_may_end_like(own);
    for (const bool allow_none : {true, false}) {
      if (!allow_none && found.size() <= 1) break;
      std::erase_if(found, [&](size_t index) {
        const History& other = set_[index].history;
        return !end_alike(own.prefixes, other.prefixes, allow_none) ||
               !end_alike(own.suffixes, other.suffixes, allow_none);
      });
    }
    if (found.empty()) return nullptr;
    const Resource& chosen = set_[found[0]];
    for (const size_t index : found) {
      const Resource& other = set_[index];
      if (other.current.name != chosen.current.name ||
          (sets_namespace && namespace_of(other.object) != namespace_of(chosen.object))) {
        throw Error(field.position(), "{} could mean {} or {}", name, to_string(chosen), to_string(other));
      }
    }
    return &chosen;
  }

  void warn_if_dangling(const Lookup& lookup, const Value& field) {
    const std::string& kind = lookup.target.kind;
    if (lookup.namespaces.empty() || lookup.spec.path == "rules/resourceNames" ||
        !hashed_.contains(key(kind, "", field.text())) ||
        !set_.find({"", "v1", kind}, {kind, lookup.referrer.current.ns, field.string()}).empty()) {
      return;
    }
    Diagnostic warning = warning_at(
        "unrewritten-reference", field.position(),
        "{} is generated with a hash suffix, but this reference was not rewritten (namespaces differ)", field.text());
    warning.hint = fmt::format("give the generator the namespace {}", lookup.referrer.current.ns);
    build_.warnings.push_back(std::move(warning));
  }

  Build& build_;
  ResourceSet& set_;
  std::unordered_map<std::string, std::vector<size_t>> by_old_name_;
  std::unordered_map<std::string, std::vector<size_t>> by_place_;
  std::unordered_map<std::string, std::set<std::string>> moves_;  ///< from a first namespace to the present ones
  std::set<std::string> hashed_;
  std::unordered_map<std::string, Candidates> candidates_;
};

std::set<std::string> namespaces_seen_by(const Resource& referrer) {
  if (referrer.is_cluster_scoped()) return {};
  std::set<std::string> seen{referrer.current.ns, std::string(no_namespace)};
  if (referrer.type.kind != "RoleBinding") return seen;
  for (const Value& subject : referrer.object["subjects"].items()) {
    if (subject["kind"] == "ServiceAccount" && subject.contains("namespace"))
      seen.insert(subject["namespace"].string());
  }
  return seen;
}

}  // namespace

void follow_renames(Build& build, ResourceSet& set, const std::vector<NameReference>& references) {
  Renames renames(build, set);
  if (renames.empty()) return;
  std::unordered_map<std::string, std::vector<std::pair<const Type*, const FieldSpec*>>> fields_by_type;
  set.edit_all([&](Resource& referrer) {
    const Type type = referrer.original_type();
    const auto [fields, added] = fields_by_type.try_emplace(type.sort_text());
    for (const NameReference& reference : added ? references : std::span<const NameReference>()) {
      for (const FieldSpec& spec : reference.referrers) {
        if (spec.type.selects(type)) fields->second.emplace_back(&reference.target, &spec);
      }
    }
    if (fields->second.empty()) return;
    const std::set<std::string> namespaces = namespaces_seen_by(referrer);
    for (const auto& [target, spec] : fields->second) {
      const Lookup lookup{referrer, namespaces, *target, *spec};
      visit_fields(referrer.object, *spec, Create::Nothing, [&](Value& field) { renames.follow(lookup, field); });
    }
  });
}

}  // namespace drover::render::kustomize
