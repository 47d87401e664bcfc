#include "fleet/project.hpp"

#include <algorithm>

#include <re2/re2.h>

#include "base/glob.hpp"
#include "base/text.hpp"
#include "fleet/effective_project.hpp"
#include "fleet/project_bounds.hpp"
#include "fleet/unimplemented.hpp"
#include "object/identity.hpp"
#include "object/secret.hpp"
#include "object/sensitive.hpp"
#include "render/renderer.hpp"
#include "schema/schema.hpp"
#include "source/repositories.hpp"

namespace drover::fleet {
namespace {

Glob compile(std::string_view pattern, Glob::Syntax syntax, Position position) {
  try {
    return {pattern, pattern == "*" ? Glob::Syntax::Text : syntax};
  } catch (const std::invalid_argument& problem) {
    throw Error(diagnose(problem, position));
  }
}

/// A wildcard pattern. With `!` in front it allows all that it does not match, and forbids the rest.
struct Pattern {
  Glob glob;
  bool negated;

  static Pattern of(const Value& text) {
    const bool negated = text.text().starts_with('!');
    return {compile(text.text().substr(negated ? 1 : 0), Glob::Syntax::Text, text.position()), negated};
  }
  static Pattern of_repository(const Value& text) {
    const bool negated = text.text().starts_with('!');
    const std::string_view url = text.text().substr(negated ? 1 : 0);
    return {compile(url == "*" ? "*" : source::normalize_url(url), Glob::Syntax::Separated, text.position()), negated};
  }

  /// `spellings` all stand for one thing.
  bool allows(std::initializer_list<std::string_view> spellings) const {
    return negated != std::ranges::any_of(spellings, [&](std::string_view text) { return glob.matches(text); });
  }
};

struct DestinationRule {
  std::optional<Pattern> name;
  std::optional<Pattern> server;
  Pattern ns;

  static DestinationRule of(const Value& rule) {
    const auto optional = [](const Value& text) {
      return text.text().empty() ? std::nullopt : std::optional(Pattern::of(text));
    };
    return {optional(rule["name"]), optional(rule["server"]), Pattern::of(rule["namespace"])};
  }
};

struct KindRule {
  Glob group;
  Glob kind;
  Glob name;

  static KindRule of(const Value& rule) {
    const auto glob = [&](std::string_view text) { return compile(text, Glob::Syntax::Path, rule.position()); };
    const std::string_view name = rule["name"].text();
    return {glob(rule["group"].text()), glob(rule["kind"].text()), glob(name.empty() ? "*" : name)};
  }
};

bool any_matches(const std::vector<KindRule>& rules, const Value& object) {
  // The server adds five characters.
  const std::string_view prefix = name_of(object).empty() ? object["metadata"]["generateName"].text() : "";
  const std::string name = prefix.empty() ? std::string(name_of(object)) : fmt::format("{}xxxxx", prefix);
  return std::ranges::any_of(rules, [&](const KindRule& rule) {
    return rule.kind.matches(kind_of(object)) && rule.group.matches(group_of(object)) && rule.name.matches(name);
  });
}

/// An entry of `sourceNamespaces`: a wildcard pattern, or a regular expression between slashes.
std::function<bool(std::string_view)> namespace_matcher(const Value& pattern) {
  const std::string_view text = pattern.text();
  if (text.size() < 2 || !text.starts_with('/') || !text.ends_with('/')) {
    return [glob = compile(text, Glob::Syntax::Text, pattern.position())](auto ns) { return glob.matches(ns); };
  }
  const auto expression = std::make_shared<RE2>(text.substr(1, text.size() - 2), RE2::Quiet);
  if (!expression->ok()) throw Error(pattern.position(), "{} is not a regular expression that drover reads", text);
  return [expression](std::string_view ns) { return RE2::PartialMatch(ns, *expression); };
}

template <class Parse>
auto parse_each(const Value& list, Parse parse) {
  std::vector<decltype(parse(list))> rules;
  for (const Value& item : list.items()) rules.push_back(parse(item));
  return rules;
}

}  // namespace

Value default_project() {
  const auto one = [](std::vector<Entry> rule) { return Value::list({Value::map(std::move(rule))}); };
  return Value::map({{"metadata", Value::map({{"name", "default"}})},
                     {"spec", Value::map({{"sourceRepos", Value::list({"*"})},
                                          {"destinations", one({{"server", "*"}, {"namespace", "*"}})},
                                          {"clusterResourceWhitelist", one({{"group", "*"}, {"kind", "*"}})}})}});
}

Value with_own_repositories(Value project, const HubObjects& hub) {
  for (const Value& secret : hub.all(HubKind::Secret, namespace_of(project))) {
    if (labels_of(secret)[secret_type_label].text() != "repository") continue;
    if (secret_field(secret, "project") != name_of(project)) continue;
    project.edit("spec").edit("sourceRepos").push_back(secret_field(secret, "url"));
  }
  return project;
}

namespace {

/// Where a set may name its Applications' project.
std::vector<Value> templates_of(const Value& set) {
  std::vector<Value> templates{set["spec"]["template"]};
  for (const Value& generator : set["spec"]["generators"].items()) {
    for (const auto& [kind, options] : generator.entries()) {
      if (!options["template"]["spec"]["project"].text().empty()) templates.push_back(options["template"]);
    }
  }
  return templates;
}

SyncWindows parse_windows(const Value& project, Diagnostics& diagnostics) {
  for (const Value& window : project["spec"]["syncWindows"].items()) {
    if (!window["applications"].empty() || !window["namespaces"].empty() || !window["clusters"].empty()) continue;
    diagnostics.push_back(warning_at("idle-window", window.position(),
                                     "this window has no applications, namespaces or clusters, so it stops nothing"));
  }
  return windows_of(project);
}

}  // namespace

struct Project::Kin {
  Clusters clusters;
  std::map<std::string, Value, std::less<>> projects;
};

struct Project::Rules {
  Value object;
  std::vector<std::function<bool(std::string_view)>> source_namespaces;
  std::vector<Pattern> repositories;
  std::vector<DestinationRule> destinations;
  std::vector<KindRule> cluster_kinds_allowed;
  std::vector<KindRule> cluster_kinds_denied;
  std::vector<KindRule> namespaced_kinds_allowed;
  std::vector<KindRule> namespaced_kinds_denied;
  SyncWindows windows;

  Diagnostic refusal(Position position, std::string_view what, std::string_view rule) const {
    Diagnostic error = error_at(position, "the project {} does not allow {}", name_of(object), what);
    error.trace.push_back({locate(object["spec"].position_of(rule)), fmt::format("see the project's {}", rule)});
    return error;
  }

  Diagnostic widening(Position position, std::string_view problem, std::string_view pattern) const {
    Diagnostic error = error_at(position, "{} than the parent's project {}", problem, name_of(object));
    error.hint = fmt::format("to allow it, annotate the project {} with {}: \"{}\"", name_of(object),
                             child_projects_annotation, pattern);
    return error;
  }

  bool allows_repository(std::string_view url) const {
    const std::string normal = source::normalize_url(url);
    // A server resolves these, so the URL could name another repository than the one that it spells.
    static const RE2 dot_segment(R"(/(\.|%2e){1,2}(/|$))");
    if (RE2::PartialMatch(normal, dot_segment)) return object["spec"]["sourceRepos"] == Value::list({"*"});
    bool allowed = false;
    for (const Pattern& pattern : repositories) {
      const bool matches = pattern.allows({normal});
      if (!matches && pattern.negated) return false;
      allowed |= matches;
    }
    return allowed;
  }

  // The hub answers to all of its names, so that none of them is a way round a rule.
  bool allows_destination(const Cluster& cluster, std::string_view ns) const {
    const bool reserved = cluster.project == name_of(object);
    if (object["spec"]["permitOnlyProjectScopedClusters"].boolean() && !reserved) return false;
    bool allowed = reserved;
    for (const auto& [name, server, ns_pattern] : destinations) {
      const bool by_name = name && (cluster.is_hub ? name->allows({cluster.name, hub_name, ocm_hub_name})
                                                   : name->allows({cluster.name}));
      const bool by_server =
          server && (cluster.is_hub ? server->allows({cluster.server, hub_server}) : server->allows({cluster.server}));
      const bool by_namespace = ns_pattern.allows({ns});
      if ((by_name || by_server) && by_namespace) {
        allowed = true;
      } else if ((name && name->negated && !by_name) || (server && server->negated && !by_server && by_namespace) ||
                 (ns_pattern.negated && !by_namespace && by_server)) {
        return false;
      }
    }
    return allowed;
  }

  Diagnostic destination_refusal(Position position, const Cluster& cluster, std::string_view ns) const {
    return refusal(position, fmt::format("the namespace \"{}\" of the cluster \"{}\"", ns, cluster.name),
                   "destinations");
  }

  /// The list that stands in the way, or "".
  std::string_view rule_against(const Value& rendered, bool namespaced) const {
    if (!namespaced) {
      if (any_matches(cluster_kinds_denied, rendered)) return "clusterResourceBlacklist";
      return any_matches(cluster_kinds_allowed, rendered) ? "" : "clusterResourceWhitelist";
    }
    if (any_matches(namespaced_kinds_denied, rendered)) return "namespaceResourceBlacklist";
    const bool all_allowed = object["spec"]["namespaceResourceWhitelist"].is_null();
    return all_allowed || any_matches(namespaced_kinds_allowed, rendered) ? "" : "namespaceResourceWhitelist";
  }
};

Project Project::parse(const Value& object, Diagnostics& diagnostics) {
  const Value& spec = object["spec"];
  append(diagnostics, schema::validate(object));
  refuse_fields(spec, {"signatureKeys", "sourceIntegrity", "destinationServiceAccounts"}, diagnostics);
  if (spec["orphanedResources"].is_map()) {
    diagnostics.push_back(warning_at("unimplemented", spec.position_of("orphanedResources"),
                                     "orphanedResources is not implemented, so none are listed or warned of"));
  }
  Project project;
  project.rules_ = std::make_shared<Rules>(Rules{
      object,
      parse_each(spec["sourceNamespaces"], namespace_matcher),
      parse_each(spec["sourceRepos"], Pattern::of_repository),
      parse_each(spec["destinations"], DestinationRule::of),
      parse_each(spec["clusterResourceWhitelist"], KindRule::of),
      parse_each(spec["clusterResourceBlacklist"], KindRule::of),
      parse_each(spec["namespaceResourceWhitelist"], KindRule::of),
      parse_each(spec["namespaceResourceBlacklist"], KindRule::of),
      parse_windows(object, diagnostics),
  });
  const Value& delegated = annotations_of(object)[child_projects_annotation];
  for (const std::string_view pattern : split(delegated.text(), ','))
    compile(trim(pattern), Glob::Syntax::Text, delegated.position());
  return project;
}

Diagnostics Project::check_application(const Application& application, const Cluster& cluster,
                                       std::string_view hub_namespace) const {
  if (!rules_) return {};
  Diagnostics errors;
  const Value& object = application.object;
  const std::string_view ns = namespace_of(object);
  if (ns != hub_namespace && std::ranges::none_of(rules_->source_namespaces, [&](auto& match) { return match(ns); })) {
    errors.push_back(rules_->refusal(object["metadata"].position_of("namespace"),
                                     fmt::format("Applications in the namespace \"{}\"", ns), "sourceNamespaces"));
  }
  for (const Value& source : render::sources_of(object)) {
    // The URL is not quoted, since it may hold a password.
    if (rules_->allows_repository(source["repoURL"].text())) continue;
    errors.push_back(rules_->refusal(source.position_of("repoURL"), "this repository", "sourceRepos"));
  }
  if (!rules_->allows_destination(cluster, application.destination_namespace)) {
    errors.push_back(rules_->destination_refusal(object["spec"].position_of("destination"), cluster,
                                                 application.destination_namespace));
  }
  return errors;
}

bool Project::allows_repository(std::string_view url) const {
  return !rules_ || rules_->allows_repository(url);
}

void Project::check_object(const Value& object, bool namespaced, const Cluster& cluster) const {
  check_scope(cluster, object, namespaced);
  if (const std::string_view rule = rules_ ? rules_->rule_against(object, namespaced) : ""; !rule.empty()) {
    throw Error(
        rules_->refusal(object.position_of("kind"), fmt::format("{} \"{}\"", kind_of(object), name_of(object)), rule));
  }
  if (rules_ && namespaced && !rules_->allows_destination(cluster, namespace_of(object))) {
    throw Error(
        rules_->destination_refusal(object["metadata"].position_of("namespace"), cluster, namespace_of(object)));
  }
  // What a chart looks up has no spec.
  if (cluster.is_hub && object.contains("spec")) check_child(object);
}

std::span<const SyncWindow> Project::windows() const {
  return rules_ ? rules_->windows : std::span<const SyncWindow>();
}

void Project::check_child(const Value& object) const {
  const std::optional<HubKind> kind = hub_kind(object);
  if (!kind || is_built_in(*kind)) return;
  if (has_sensitive_fields(object)) {
    throw Error(position_of_name(object), "{} \"{}\" takes values from a Secret, which its status and plans would show",
                kind_of(object), name_of(object));
  }
  if (!rules_ || !kin_) return;
  if (kind == HubKind::Application) check_taken(object["spec"]["project"], object["spec"].position_of("project"));
  for (const Value& one : kind == HubKind::ApplicationSet ? templates_of(object) : std::vector<Value>())
    check_taken(one["spec"]["project"], one["spec"].position_of("project"));
  if (kind != HubKind::AppProject || delegates_to(rules_->object, "*") || is_unbounded(rules_->object, kin_->clusters))
    return;
  Diagnostics unused;
  parse(object, unused);
  if (const std::string_view rule = wider_definition(object, rules_->object, kin_->clusters); !rule.empty()) {
    throw Error(rules_->widening(position_of_name(object),
                                 fmt::format("the project {} has wider {}", name_of(object), rule), "*"));
  }
}

void Project::check_taken(const Value& name, Position position) const {
  const std::string_view taken = project_name(name);
  const Value& own = rules_->object;
  if (taken == name_of(own) || delegates_to(own, taken) || is_unbounded(own, kin_->clusters)) return;
  if (contains(taken, "{{"))
    throw Error(rules_->widening(position, "a project that a generator chooses may be wider", "*"));
  // The child is judged again once its project exists.
  const auto project = kin_->projects.find(taken);
  if (project == kin_->projects.end()) return;
  if (const std::string_view rule = wider_rule(project->second, own, kin_->clusters); !rule.empty())
    throw Error(rules_->widening(position, fmt::format("the project {} has wider {}", taken, rule), taken));
}

Project Admission::as_parent(Project project) {
  if (!kin_) {
    Project::Kin kin{clusters_, {{"default", default_project()}}};
    for (const Value& object : hub_.all(HubKind::AppProject, clusters_.hub_namespace())) {
      const std::string name(name_of(object));
      const auto parsed = attempt({}, [&](Diagnostics& diagnostics) {
        return Project::parse(with_own_repositories(object, hub_), diagnostics);
      });
      // One with an error allows nothing.
      parsed.value ? void(kin.projects[name] = parsed.value->rules_->object) : void(kin.projects.erase(name));
    }
    kin_ = std::make_shared<const Project::Kin>(std::move(kin));
  }
  project.kin_ = kin_;
  return project;
}

Outcome<Project> Admission::project_of(const Value& application) {
  const std::string name(project_name(application["spec"]["project"]));
  const Value* object = hub_.find(HubKind::AppProject, clusters_.hub_namespace(), name);
  const Position asked_at = application["spec"].position_of("project");
  if (object == nullptr && options_.allow_missing_project) return {Project()};
  if (object == nullptr && name != "default") {
    return {.diagnostics = {error_at(asked_at, "there is no AppProject \"{}\" in the namespace {}", name,
                                     clusters_.hub_namespace())}};
  }
  const auto [known, added] = projects_.try_emplace(name);
  if (added) {
    known->second = attempt(asked_at, [&](Diagnostics& diagnostics) {
      return Project::parse(object != nullptr ? with_own_repositories(*object, hub_) : default_project(), diagnostics);
    });
  }
  return known->second;
}

Outcome<Target> Admission::admit(const Value& application, const Value* parent) {
  return attempt(position_of_name(application), [&](Diagnostics& diagnostics) {
    Target target;
    diagnostics = schema::validate(application);
    if (has_errors(diagnostics)) return target;
    target.application = Application::parse(application, diagnostics);
    target.cluster = clusters_.resolve(application["spec"]["destination"]);
    const Outcome<Project> project = project_of(application);
    append(diagnostics, project.diagnostics);
    target.project = project.value.value_or(Project());
    if (target.cluster.is_hub && !target.project.allows_everything()) target.project = as_parent(target.project);
    if (parent != nullptr && project_name((*parent)["spec"]["project"]) != target.application.project) {
      const Outcome<Project> bounds = project_of(*parent);
      if (!bounds.value) {
        throw Error(application["spec"].position_of("project"),
                    "its parent's project {} is missing or has an error, so it may take no other",
                    project_name((*parent)["spec"]["project"]));
      }
      as_parent(*bounds.value).check_child(application);
    }
    append(diagnostics,
           target.project.check_application(target.application, target.cluster, clusters_.hub_namespace()));
    return target;
  });
}

}  // namespace drover::fleet
