#include "render/helm/coalesce.hpp"

#include <algorithm>

namespace drover::render::helm {
namespace {

constexpr std::string_view global = "global";

Value strip_nulls(const Value& map) {
  std::vector<Entry> kept;
  bool changed = false;
  for (const auto& [key, value] : map.entries()) {
    if (!value.is_null()) kept.push_back({key, value.is_map() ? strip_nulls(value) : value});
    changed = changed || value.is_null() || kept.back().value.identity() != value.identity();
  }
  return changed ? Value::map(std::move(kept)).at(map.position()) : map;
}

/// The entries of both maps. For each of `values`, `combine(entry)` answers what stands there, if anything.
template <class Combine>
Value overlay(const Value& values, const Value& defaults, Combine combine) {
  if (values.empty()) return defaults;
  std::vector<Entry> all;
  all.reserve(values.size() + defaults.size());
  auto next = defaults.entries().begin();
  const auto end = defaults.entries().end();
  for (const Entry& entry : values.entries()) {
    for (; next != end && next->key.text() <= entry.key.text(); ++next) {
      if (next->key.text() != entry.key.text()) all.push_back(*next);
    }
    if (std::optional<Value> value = combine(entry)) all.push_back({entry.key, std::move(*value)});
  }
  all.insert(all.end(), next, end);
  return Value::map(std::move(all)).at(values.position() ? values.position() : defaults.position());
}

Value over_own_defaults(const Instance& chart, const Value& values, Nulls nulls) {
  const Defaults& defaults = chart.defaults;
  const Value& base = nulls == Nulls::Keep ? defaults.with_nulls : defaults.without_nulls;
  return overlay(values, base, [&](const Entry& entry) -> std::optional<Value> {
    const std::string_view key = entry.key.text();
    const Value* fallback = defaults.with_nulls.find(key);
    if (fallback != nullptr && entry.value.is_null() && nulls == Nulls::Remove) return std::nullopt;
    if (fallback == nullptr || !fallback->is_map() || !entry.value.is_map()) return entry.value;
    // A subchart's nulls are kept for it to apply to its own defaults.
    if (std::ranges::count(chart.children, key, &Instance::name) > 0)
      return coalesce_tables(entry.value, *fallback, Nulls::Keep);
    return coalesce_tables(entry.value, base[key], nulls);
  });
}

void hand_down_globals(const Value& parent, Value& child) {
  const auto unusable = [](const Value& values) { return values.contains(global) && !values[global].is_map(); };
  if (unusable(parent) || unusable(child)) return;
  const Value own = child.contains(global) ? child[global] : Value::map();
  child.set(global, overlay(parent[global], own, [&](const Entry& entry) -> std::optional<Value> {
              const Value* present = own.find(entry.key.text());
              if (present == nullptr) return entry.value;
              if (present->is_map() != entry.value.is_map()) return *present;
              return present->is_map() ? coalesce_tables(entry.value, *present, Nulls::Keep) : entry.value;
            }));
}

/// Helm copies only two levels of the globals, so the maps below are one object for a chart and all its subcharts, and
/// a subchart's defaults show up in its parent and siblings. This gives `to` those of `from`, where `parent` has them.
void share_deep_globals(const Value& parent, const Value& from, Value& to) {
  for (const auto& [group, members] : parent.entries()) {
    for (const auto& [key, member] : members.entries()) {
      const Value& shared = from[group.text()][key.text()];
      const Value& present = to[global][group.text()][key.text()];
      if (member.is_map() && shared.is_map() && present.is_map() && present.identity() != shared.identity()) {
        to.edit(global).edit(group.text()).set(key.text(), shared);
      }
    }
  }
}

void share_with_descendants(const Instance& chart, const Value& globals, Value& values) {
  for (const Instance& child : chart.children) {
    Value& inner = values.edit(child.name);
    share_deep_globals(globals, globals, inner);
    share_with_descendants(child, Value(inner[global]), inner);
  }
}

}  // namespace

Defaults::Defaults(Value values) : with_nulls(std::move(values)), without_nulls(strip_nulls(with_nulls)) {}

Value coalesce_tables(const Value& values, const Value& defaults, Nulls nulls) {
  if (nulls == Nulls::Keep && values.identity() == defaults.identity()) return values;
  return overlay(values, defaults, [&](const Entry& entry) -> std::optional<Value> {
    const Value& fallback = defaults[entry.key.text()];
    if (entry.value.is_null() && !fallback.is_null() && nulls == Nulls::Remove) return std::nullopt;
    return entry.value.is_map() && fallback.is_map() ? coalesce_tables(entry.value, fallback, nulls) : entry.value;
  });
}

Value coalesce(const Instance& chart, const Value& values, Nulls nulls) {
  Value all = over_own_defaults(chart, values, nulls);
  const Value first_globals = all[global];
  for (const Instance& child : chart.children) {
    Value inner = all.contains(child.name) ? all[child.name] : Value::map();
    if (!inner.is_map()) {
      throw Error(all.position_of(child.name), "the values of the subchart {} must be a map, not {}", child.name,
                  describe(inner.kind()));
    }
    hand_down_globals(all, inner);
    inner = coalesce(child, inner, nulls);
    share_deep_globals(first_globals, inner[global], all);
    all.set(child.name, std::move(inner));
  }
  if (const Value globals = all[global]; globals.identity() != first_globals.identity())
    share_with_descendants(chart, globals, all);
  return all;
}

}  // namespace drover::render::helm
