#include "fleet/project_bounds.hpp"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/format.h>

#include "base/glob.hpp"
#include "base/text.hpp"
#include "fleet/rbac.hpp"
#include "object/identity.hpp"
#include "source/url.hpp"

namespace drover::fleet {
namespace {

constexpr std::string_view wildcards = "*?[{\\";

/// One pattern for each of the things that a rule speaks of.
using Rule = std::vector<std::string>;

/// All that an allowed rule matches, and no denied one.
struct Extent {
  Glob::Syntax syntax = Glob::Syntax::Text;
  std::vector<Rule> allowed;
  std::vector<Rule> denied;
};

bool is_literal(std::string_view pattern) {
  return pattern.find_first_of(wildcards) == std::string_view::npos;
}

/// Whether `wide` matches all that `narrow` does.
bool covers(const std::string& wide, const std::string& narrow, Glob::Syntax syntax) {
  if (wide == "*" || wide == narrow) return true;
  // Only a star can stand for a star, and only two for two.
  const bool only_stars = (wide + narrow).find_first_of(wildcards.substr(1)) == std::string::npos;
  if (!is_literal(narrow) && (!only_stars || narrow == "*")) return false;
  return Glob(wide, syntax).matches(syntax == Glob::Syntax::Separated ? replace_all(narrow, "**", "*/*") : narrow);
}

/// Whether nothing matches both.
bool are_apart(const std::string& one, const std::string& other, Glob::Syntax syntax) {
  // A name and a server may be one cluster.
  if (one.starts_with("name:") != other.starts_with("name:")) return false;
  if (is_literal(other)) return !covers(one, other, syntax);
  if (is_literal(one)) return !covers(other, one, syntax);
  const size_t fixed = std::min(one.find_first_of(wildcards), other.find_first_of(wildcards));
  return one.compare(0, fixed, other, 0, fixed) != 0;
}

bool is_within(const Extent& inner, const Extent& outer) {
  const auto is_covered_by = [&](const std::vector<Rule>& rules, const Rule& narrow) {
    const auto field_covers = [&](const std::string& a, const std::string& b) { return covers(a, b, outer.syntax); };
    return std::ranges::any_of(rules, [&](const Rule& wide) { return std::ranges::equal(wide, narrow, field_covers); });
  };
  const auto may_meet = [&](const std::string& a, const std::string& b) { return !are_apart(a, b, outer.syntax); };
  return std::ranges::all_of(inner.allowed, [&](const Rule& rule) {
    return is_covered_by(outer.allowed, rule) && std::ranges::all_of(outer.denied, [&](const Rule& denied) {
             return is_covered_by(inner.denied, denied) || !std::ranges::equal(denied, rule, may_meet);
           });
  });
}

Extent repositories_of(const Value& spec) {
  Extent extent{Glob::Syntax::Separated};
  for (const Value& pattern : spec["sourceRepos"].items()) {
    const bool negated = pattern.text().starts_with('!');
    const std::string_view url = pattern.text().substr(negated ? 1 : 0);
    (negated ? extent.denied : extent.allowed).push_back({url == "*" ? "*" : source::normalize_url(url)});
    if (negated) extent.allowed.push_back({"*"});
  }
  return extent;
}

std::string cluster_pattern(std::string_view field, std::string_view text, const Clusters& clusters) {
  if (text == "*") return "*";
  const Cluster* known = field == "name" ? clusters.named(text) : clusters.at_server(text);
  return known != nullptr ? fmt::format("name:{}", known->id()) : fmt::format("{}:{}", field, text);
}

/// A negated namespace beside a name overrules no other entry. That must not pass for a limit in the inner project.
Extent destinations_of(const Value& project, const Clusters& clusters, bool is_inner) {
  Extent extent;
  for (const Value& entry : project["spec"]["destinations"].items()) {
    const std::string_view written = entry["namespace"].text();
    const std::string ns(written.starts_with('!') ? "*" : written);
    for (const std::string_view field : {"name", "server"}) {
      const std::string_view text = entry[field].text();
      if (text.empty()) continue;
      const bool negated = text.starts_with('!');
      const std::string cluster = cluster_pattern(field, text.substr(negated ? 1 : 0), clusters);
      extent.allowed.push_back({negated ? "*" : cluster, ns});
      const bool is_certain = entry["name"].text().empty() || entry["server"].text().empty();
      if (negated && (!is_inner || (is_certain && !written.starts_with('!'))))
        extent.denied.push_back({cluster, field == "name" ? "*" : ns});
      if (written.starts_with('!') && (!is_inner || (field == "server" && !negated)))
        extent.denied.push_back({negated ? "*" : cluster, std::string(written.substr(1))});
    }
  }
  if (!is_inner && project["spec"]["permitOnlyProjectScopedClusters"].boolean()) extent.allowed.clear();
  for (const Cluster& cluster : clusters.all()) {
    if (cluster.project == name_of(project)) extent.allowed.push_back({fmt::format("name:{}", cluster.id()), "*"});
  }
  return extent;
}

Extent kinds_of(const Value& allowed, const Value& denied, bool allows_all_if_absent) {
  const auto rules_in = [](const Value& list) {
    std::vector<Rule> rules;
    for (const Value& rule : list.items())
      rules.push_back(
          {rule["group"].string(), rule["kind"].string(), rule["name"].text().empty() ? "*" : rule["name"].string()});
    return rules;
  };
  const bool allows_all = allows_all_if_absent && allowed.is_null();
  return {Glob::Syntax::Path, allows_all ? std::vector<Rule>{{"*", "*", "*"}} : rules_in(allowed), rules_in(denied)};
}

std::string_view wider_reach(const Value& inner, const Value& outer, const Clusters& clusters) {
  const Value& ours = inner["spec"];
  const Value& theirs = outer["spec"];
  if (!is_within(repositories_of(ours), repositories_of(theirs))) return "sourceRepos";
  const bool has_own_clusters = std::ranges::count(clusters.all(), name_of(inner), &Cluster::project) > 0;
  const bool goes_alike =
      ours["destinations"] == theirs["destinations"] && (name_of(inner) == name_of(outer) || !has_own_clusters) &&
      theirs["permitOnlyProjectScopedClusters"].boolean() <= ours["permitOnlyProjectScopedClusters"].boolean();
  if (!goes_alike && !is_within(destinations_of(inner, clusters, true), destinations_of(outer, clusters, false)))
    return "destinations";
  const auto has_wider_kinds = [&](std::string_view allowed, std::string_view denied, bool namespaced) {
    return !is_within(kinds_of(ours[allowed], ours[denied], namespaced),
                      kinds_of(theirs[allowed], theirs[denied], namespaced));
  };
  if (has_wider_kinds("clusterResourceWhitelist", "clusterResourceBlacklist", false)) return "cluster-wide kinds";
  if (has_wider_kinds("namespaceResourceWhitelist", "namespaceResourceBlacklist", true)) return "namespaced kinds";
  return "";
}

bool all_covered(const Value& narrow, const Value& wide) {
  return std::ranges::all_of(narrow.items(), [&](const Value& one) {
    return std::ranges::any_of(
        wide.items(), [&](const Value& other) { return covers(other.string(), one.string(), Glob::Syntax::Text); });
  });
}

/// Whether `ours` is the window `theirs` with no more exceptions. A deny window may also select more.
bool stands_for(const Value& ours, const Value& theirs) {
  const auto is_same = [&](std::string_view key) { return ours[key].text() == theirs[key].text(); };
  const auto is_no_laxer = [&](std::string_view key) { return !ours[key].boolean() || theirs[key].boolean(); };
  const bool needs_all = ours["andOperator"].boolean();
  const auto selects_as_much = [&](std::string_view key) {
    if (ours["kind"] == "deny" && !needs_all) return all_covered(theirs[key], ours[key]);
    return needs_all == theirs["andOperator"].boolean() && std::ranges::equal(ours[key].items(), theirs[key].items());
  };
  return std::ranges::all_of(std::array{"kind", "schedule", "duration", "timeZone"}, is_same) &&
         std::ranges::all_of(std::array{"manualSync", "syncOverrun"}, is_no_laxer) &&
         std::ranges::all_of(std::array{"applications", "clusters", "namespaces"}, selects_as_much);
}

bool keeps_windows(const Value& inner, const Value& outer) {
  const auto is_kept = [&](const Value& theirs) {
    return std::ranges::any_of(inner.items(), [&](const Value& ours) { return stands_for(ours, theirs); });
  };
  const auto allows = [](const Value& window) { return window["kind"] == "allow"; };
  // While a deny window is active, its exceptions count in place of a closed allow window.
  const auto opens_more = [&](const Value& ours) {
    return (allows(ours) || ours["manualSync"].boolean() || ours["syncOverrun"].boolean()) &&
           std::ranges::none_of(outer.items(), [&](const Value& theirs) { return stands_for(ours, theirs); });
  };
  return std::ranges::all_of(outer.items(), is_kept) &&
         (std::ranges::none_of(outer.items(), allows) || std::ranges::none_of(inner.items(), opens_more));
}

bool keeps_source_namespaces(const Value& inner, const Value& outer) {
  return std::ranges::all_of(inner.items(), [&](const Value& ours) {
    return std::ranges::any_of(outer.items(), [&](const Value& theirs) {
      const bool has_expression = ours.text().starts_with('/') || theirs.text().starts_with('/');
      return has_expression ? ours == theirs || theirs == "*"
                            : covers(theirs.string(), ours.string(), Glob::Syntax::Text);
    });
  });
}

/// What a project's roles say, without the project's own name.
struct Roles {
  explicit Roles(const Value& project) {
    const std::string subject = rbac::role_subject(name_of(project), "");
    const std::string own = fmt::format("{}/", name_of(project));
    for (const Value& role : project["spec"]["roles"].items()) {
      for (const Value& group : role["groups"].items()) grants.insert({role["name"].string(), group.string()});
      for (const Value& line : role["policies"].items()) {
        Rule fields;
        for (std::string_view field : split(line.text(), ',')) {
          // A space after a field is part of it.
          field.remove_prefix(std::min(field.find_first_not_of(' '), field.size()));
          const size_t named = field.starts_with(subject) ? subject.size() : field.starts_with(own) ? own.size() : 0;
          // No field holds a comma.
          fields.push_back(fmt::format("{}{}", named > 0 ? "," : "", field.substr(named)));
        }
        (fields.back() == "deny" ? denials : grants).insert(std::move(fields));
      }
    }
  }

  bool are_within(const Roles& outer) const {
    return grants.empty() ||
           (std::ranges::includes(outer.grants, grants) && std::ranges::includes(denials, outer.denials));
  }

  std::set<Rule> grants;
  std::set<Rule> denials;
};

}  // namespace

bool is_unbounded(const Value& project, const Clusters& clusters) {
  const auto one = [](std::vector<Entry> rule) { return Value::list({Value::map(std::move(rule))}); };
  const Value widest =
      Value::map({{"metadata", Value::map({{"name", "*"}})},
                  {"spec", Value::map({{"clusterResourceWhitelist", one({{"group", "*"}, {"kind", "*"}})},
                                       {"destinations", one({{"namespace", "*"}, {"server", "*"}})},
                                       {"sourceRepos", Value::list({"*"})}})}});
  return wider_reach(widest, project, clusters).empty();
}

std::string_view wider_rule(const Value& inner, const Value& outer, const Clusters& clusters) {
  if (const std::string_view rule = wider_reach(inner, outer, clusters); !rule.empty()) return rule;
  if (!keeps_windows(inner["spec"]["syncWindows"], outer["spec"]["syncWindows"])) return "syncWindows";
  const Value& delegated = annotations_of(inner)[child_projects_annotation];
  const bool delegates_more =
      !delegated.text().empty() && delegated != annotations_of(outer)[child_projects_annotation];
  return delegates_more && !is_unbounded(outer, clusters) ? child_projects_annotation : "";
}

std::string_view wider_definition(const Value& inner, const Value& outer, const Clusters& clusters) {
  if (const std::string_view rule = wider_rule(inner, outer, clusters); !rule.empty()) return rule;
  if (!keeps_source_namespaces(inner["spec"]["sourceNamespaces"], outer["spec"]["sourceNamespaces"]))
    return "sourceNamespaces";
  return Roles(inner).are_within(Roles(outer)) ? "" : "roles";
}

bool delegates_to(const Value& project, std::string_view name) {
  return std::ranges::any_of(split(annotations_of(project)[child_projects_annotation].text(), ','),
                             [&](std::string_view pattern) {
                               return !trim(pattern).empty() && Glob(trim(pattern), Glob::Syntax::Text).matches(name);
                             });
}

}  // namespace drover::fleet
