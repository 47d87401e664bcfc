#include "server/own/fleet_view.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <tuple>
#include <unordered_map>

#include <fmt/format.h>

#include "base/text.hpp"
#include "object/identity.hpp"
#include "server/own/rights.hpp"
#include "source/url.hpp"
#include "value/diagnostic_json.hpp"

namespace drover::server::own {
namespace {

using Entries = std::vector<const FleetEntry*>;
using Health = sync::Health::Status;

constexpr size_t most_problems = 50;

/// What is counted, and can be asked for as `status`.
constexpr std::array<std::string_view, 10> statuses{"Healthy", "Suspended", "Progressing", "Missing",     "Degraded",
                                                    "Unknown", "Synced",    "OutOfSync",   "SyncUnknown", "OnHold"};
constexpr size_t first_sync_status = 6;

bool is_held(const FleetEntry& entry, Time now) {
  return entry.hold && entry.hold->is_in_force(now);
}

bool has_status(const FleetEntry& entry, size_t status, Time now) {
  return status == static_cast<size_t>(entry.health) || status == first_sync_status + static_cast<size_t>(entry.sync) ||
         (status == statuses.size() - 1 && is_held(entry, now));
}

int state_of(const FleetEntry& entry, Time now) {
  const auto has = [&](Severity severity) {
    return std::ranges::count(entry.problems, severity, &Problem::severity) > 0;
  };
  return static_cast<int>(entry.health) | static_cast<int>(entry.sync) << 3 | (is_held(entry, now) ? 32 : 0) |
         (has(Severity::Error) ? 64 : 0) | (has(Severity::Warning) ? 128 : 0);
}

/// Without the cluster's name and the separator beside it.
std::string title_of(std::string pattern) {
  for (const std::string_view part : {"-*", ".*", "*-", "*."}) pattern = replace_all(pattern, part, "");
  return pattern;
}

bool has_words(const FleetEntry& entry, const std::vector<std::string>& words) {
  return std::ranges::all_of(words, [&](const std::string& word) {
    return contains(entry.name, word) || contains(entry.set, word) || contains(entry.project, word) ||
           contains(to_lower(entry.cluster), word);
  });
}

/// A selector would give a cluster's labels away, so it finds only the clusters that the caller may see.
std::set<std::string_view> selected_clusters(const fleet::Clusters& clusters, const Selector& selector,
                                             const access::Caller& caller) {
  std::set<std::string_view> names;
  for (const fleet::Cluster& cluster : clusters.all()) {
    if (selector.matches(cluster.labels) && caller.may(permission_for(cluster, "get"))) names.insert(cluster.name);
  }
  return names;
}

Entries select(std::span<const FleetEntry* const> entries, const fleet::Clusters& clusters, const FleetFilter& filter,
               const access::Caller& caller) {
  const bool sees_all = caller.rights && caller.rights->allows_all("applications", "get");
  const bool by_cluster_labels = !filter.cluster_labels.empty();
  const auto labelled =
      by_cluster_labels ? selected_clusters(clusters, filter.cluster_labels, caller) : std::set<std::string_view>();
  Entries selected;
  for (const FleetEntry* entry : entries) {
    const bool fits = (filter.set.empty() || entry->set == filter.set) &&
                      (filter.cluster.empty() || entry->cluster == filter.cluster) &&
                      (!by_cluster_labels || labelled.contains(entry->cluster)) &&
                      filter.labels.matches(entry->labels) && has_words(*entry, filter.words);
    if (fits && (sees_all || caller.may({"applications", "get", entry->project + "/" + entry->name})))
      selected.push_back(entry);
  }
  return selected;
}

Value count_statuses(const Entries& entries, Time now) {
  Value totals = Value::map();
  for (size_t status = 0; status < statuses.size(); ++status) {
    totals.set(statuses.at(status), std::ranges::count_if(entries, [&](const FleetEntry* entry) {
                 return has_status(*entry, status, now);
               }));
  }
  return totals;
}

/// Errors first, and then those that hit the most clusters.
void add_problems(Value& head, const Entries& entries) {
  struct Group {
    const Problem* first = nullptr;
    std::string_view example;
    bool is_verbatim = true;
    Severity severity = Severity::Warning;
    size_t applications = 0;
    std::set<std::string_view> clusters;
  };
  std::map<std::string_view, Group> groups;
  for (const FleetEntry* entry : entries) {
    for (const Problem& problem : entry->problems) {
      Group& group = groups.try_emplace(problem.id, Group{&problem, entry->name}).first->second;
      group.is_verbatim = group.is_verbatim && problem.message == group.first->message;
      group.severity = std::max(group.severity, problem.severity);
      ++group.applications;
      group.clusters.insert(entry->cluster);
    }
  }
  std::vector<const Group*> order;
  order.reserve(groups.size());
  for (const auto& [id, group] : groups) order.push_back(&group);
  std::ranges::stable_sort(order, std::greater(), [](const Group* group) {
    return std::tuple(group->severity, group->clusters.size(), group->applications);
  });
  Value problems = Value::list();
  for (const Group* group : std::span(order).first(std::min(order.size(), most_problems))) {
    problems.push_back(Value::map({{"applications", group->applications},
                                   {"clusters", group->clusters.size()},
                                   {"example", group->example},
                                   {"id", group->first->id},
                                   {"message", group->is_verbatim ? group->first->message : group->first->cause},
                                   {"severity", name_of(group->severity)}}));
  }
  head.set("problems", std::move(problems));
  head.set("problemCount", order.size());
}

/// A set that cannot generate may have no Application that would show it.
Value failing_sets(const fleet::HubObjects& hub, std::string_view ns, const access::Caller& caller) {
  Value sets = Value::list();
  for (const Value& set : hub.all(fleet::HubKind::ApplicationSet, ns)) {
    const Value& error = condition_of(set, "ErrorOccurred");
    if (error["status"] != "True" || sets.size() == most_problems) continue;
    if (caller.may(permission_for(set, "get", ns)))
      sets.push_back(
          Value::map({{"message", source::without_credentials(error["message"].text())}, {"name", name_of(set)}}));
  }
  return sets;
}

/// Lays entries out so that no cell holds two.
class Layout {
 public:
  Layout(const Entries& entries, Time now) : now_(now) {
    for (const FleetEntry* entry : entries) columns_.try_emplace(entry->cluster);
    for (const auto& [name, column] : columns_) names_.push_back(name);
    std::ranges::sort(names_);
    for (size_t column = 0; column < names_.size(); ++column) columns_[names_[column]] = column;

    std::map<std::pair<std::string_view, std::string_view>, Entries> groups;
    for (const FleetEntry* entry : entries) groups[{entry->set, entry->pattern}].push_back(entry);
    for (const auto& [key, members] : groups) {
      const auto& [set, pattern] = key;
      if (!pattern.empty() && (members.size() > 1 || !set.empty())) {
        add_row(title_of(std::string(pattern)), pattern, members);
      } else if (!set.empty() && has_one_per_cluster(members)) {
        add_row(set, "", members);
      } else {
        for (const FleetEntry* const& member : members) add_row(member->name, member->name, {&member, 1});
      }
    }
  }

  const std::vector<std::string_view>& clusters() const { return names_; }
  std::map<std::string, Value> take_rows() { return std::move(rows_); }

 private:
  static bool has_one_per_cluster(const Entries& members) {
    std::set<std::string_view> seen;
    return std::ranges::all_of(members, [&](const FleetEntry* entry) { return seen.insert(entry->cluster).second; });
  }

  void add_row(std::string_view title, std::string_view pattern, std::span<const FleetEntry* const> members) {
    const std::string& set = members.front()->set;
    const std::string id = fmt::format("{} {} {}", title, set, pattern);
    std::vector<Value> cells;
    cells.reserve(2 * members.size());
    Value row = Value::map({{"id", id}, {"title", title}});
    for (const FleetEntry* member : members) {
      cells.emplace_back(columns_.at(member->cluster));
      cells.emplace_back(state_of(*member, now_));
      if (pattern.empty()) row.edit("names").push_back(member->name);
    }
    row.set("cells", Value::list(std::move(cells)));
    if (!pattern.empty()) row.set("pattern", pattern);
    if (!set.empty()) row.set("set", set);
    rows_.emplace(id, std::move(row));
  }

  Time now_;
  std::unordered_map<std::string_view, size_t> columns_;
  std::vector<std::string_view> names_;
  std::map<std::string, Value> rows_;
};

void add_holds(Value& head, const std::vector<std::string_view>& shown, const fleet::HubObjects& hub,
               const fleet::Clusters& clusters, Time now) {
  Value holds = Value::map();
  for (const std::string_view name : shown) {
    const fleet::Cluster* cluster = clusters.named(name);
    if (cluster == nullptr) continue;
    for (const Value* carrier : {&cluster->secret, &cluster->managed_cluster}) {
      if (const auto hold = fleet::hold_on(*carrier, now)) holds.set(name, hold->describe());
    }
  }
  head.set("clusterHolds", std::move(holds));
  const Value* carrier = hub.find(fleet::HubKind::ConfigMap, clusters.hub_namespace(), fleet::fleet_hold_carrier);
  const auto hold = carrier != nullptr ? fleet::hold_on(*carrier, now) : std::nullopt;
  head.set("hold", hold ? hold->describe() : "");
}

}  // namespace

FleetFilter FleetFilter::from(const Value& query) {
  FleetFilter filter{.labels = Selector::parse(query["selector"].text()),
                     .cluster_labels = Selector::parse(query["clusterSelector"].text()),
                     .set = query["set"].string(),
                     .cluster = query["cluster"].string(),
                     .status = query["status"].string(),
                     .problem = query["problem"].string()};
  constexpr size_t most_words = 16;
  for (const std::string_view word : split(query["search"].text(), ' ')) {
    if (!word.empty()) filter.words.push_back(to_lower(word));
  }
  if (filter.words.size() > most_words) throw Error({}, "search takes at most {} words", most_words);
  if (!filter.status.empty() && std::ranges::count(statuses, filter.status) == 0)
    throw Error({}, "status must be one of {}", fmt::join(statuses, ", "));
  return filter;
}

FleetView FleetView::of(std::span<const FleetEntry* const> entries, const fleet::HubObjects& hub,
                        const fleet::Clusters& clusters, const FleetFilter& filter, const access::Caller& caller,
                        Time now) {
  Entries selected = select(entries, clusters, filter, caller);
  FleetView view;
  view.head.set("totals", count_statuses(selected, now));
  add_problems(view.head, selected);
  view.head.set("failingSets", failing_sets(hub, clusters.hub_namespace(), caller));

  const size_t status = std::ranges::find(statuses, filter.status) - statuses.begin();
  std::erase_if(selected, [&](const FleetEntry* entry) {
    return (!filter.status.empty() && !has_status(*entry, status, now)) ||
           (!filter.problem.empty() && std::ranges::count(entry->problems, filter.problem, &Problem::id) == 0);
  });
  Layout layout(selected, now);
  view.rows = layout.take_rows();
  view.head.set("applications", selected.size());
  view.head.set("clusters", to_list(layout.clusters()));
  view.head.set("rowCount", view.rows.size());
  add_holds(view.head, layout.clusters(), hub, clusters, now);
  return view;
}

Value FleetView::changes_since(const FleetView& earlier) const {
  Value changes = Value::map();
  for (const auto& [key, value] : head.entries()) {
    if (value != earlier.head[key.text()]) changes.set(key.text(), value);
  }
  for (const auto& [id, row] : rows) {
    const auto before = earlier.rows.find(id);
    if (before == earlier.rows.end() || before->second != row) changes.edit("rows").push_back(row);
  }
  for (const auto& [id, row] : earlier.rows) {
    if (!rows.contains(id)) changes.edit("gone").push_back(id);
  }
  return changes;
}

}  // namespace drover::server::own
