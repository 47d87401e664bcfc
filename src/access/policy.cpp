#include "access/policy.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/text.hpp"
#include "value/json.hpp"

namespace drover::access {
namespace {

namespace rbac = fleet::rbac;

constexpr size_t max_remembered_bytes = size_t{32} << 20;
constexpr std::string_view admin_role = "role:admin";

rbac::Lines built_in_lines() {
  const rbac::Pattern anything("*", rbac::MatchMode::Glob);
  return {.rules = {{"role:readonly", anything, {"get", rbac::MatchMode::Glob}, anything},
                    {std::string(admin_role), anything, anything, anything}},
          .bindings = {{std::string(admin_role), "role:readonly"}}};
}

bool is_named_with_project(std::string_view resource) {
  return resource == "applications" || resource == "applicationsets" || resource == "logs" || resource == "exec";
}

/// The project whose roles have a say, or "".
std::string_view project_of(const Permission& permission) {
  const std::string_view resource = permission.resource;
  if (resource == "projects") return permission.object;
  if (!is_named_with_project(resource) && resource != "clusters" && resource != "repositories") return {};
  // A URL that belongs to no project has a colon before its first slash.
  const std::string_view object = permission.object;
  const size_t end = object.find_first_of("/:");
  return end != std::string_view::npos && object[end] == '/' ? object.substr(0, end) : std::string_view();
}

/// Whoever can name a group at the provider must not gain a role by that.
bool is_reserved(std::string_view name) {
  return name.starts_with("role:") || name.starts_with("proj:");
}

bool is_token_of_other(const Subject& subject, std::string_view project) {
  return subject.kind() == Subject::Kind::ProjectRole && !project.empty() &&
         project != project_role_of(subject.id()).first;
}

const rbac::Rule* deciding_rule(const std::vector<const rbac::Rule*>& grant, std::string_view object) {
  const auto found = std::ranges::find_if(grant, [&](const rbac::Rule* rule) { return rule->object.matches(object); });
  return found == grant.end() ? nullptr : *found;
}

/// A provider may name hundreds, and a gRPC client shows only the start of a long refusal.
std::string describe_groups(std::span<const std::string> groups) {
  constexpr size_t most = 30;
  if (groups.empty()) return "no groups";
  const std::string rest = groups.size() > most ? fmt::format(" and {} more", groups.size() - most) : "";
  return fmt::format("groups: {}{}", fmt::join(groups.first(std::min(most, groups.size())), ", "), rest);
}

}  // namespace

Subject::Subject(Kind subject_kind, std::string policy_id, std::string display_name,
                 std::vector<std::string> group_names)
    : kind_(subject_kind),
      id_(std::move(policy_id)),
      name_(std::move(display_name)),
      groups_(std::move(group_names)),
      digest_(digest_of(Value::list({static_cast<int>(kind_), id_, to_list(groups_)}))) {}

std::pair<std::string_view, std::string_view> project_role_of(std::string_view subject) {
  const std::vector<std::string_view> parts = split(subject, ':');
  if (parts.size() != 3 || parts[0] != "proj") return {};
  return {parts[1], parts[2]};
}

Policy::Index::Index(rbac::Lines lines) {
  for (Rule& rule : lines.rules) {
    has_deny = has_deny || rule.denies;
    std::string subject = rule.subject;
    rules.emplace(std::move(subject), std::move(rule));
  }
  for (rbac::Binding& binding : lines.bindings) roles.emplace(std::move(binding.member), std::move(binding.role));
}

Policy::Policy() : built_in_(built_in_lines()) {}

Diagnostics Policy::set_config(const Value& config_map) {
  remembered_.clear();
  Diagnostics diagnostics;
  const rbac::MatchMode earlier = config_.mode;
  config_ = rbac::parse_config(config_map, diagnostics);
  global_ = Index(std::exchange(config_.lines, {}));
  if (config_.mode != earlier) {
    for (auto& [name, project] : projects_) {
      project.index = Index(rbac::parse_roles(project.object, config_.mode, diagnostics));
    }
  }
  return diagnostics;
}

Diagnostics Policy::set_project(const std::string& name, const Value& project) {
  remembered_.clear();
  Diagnostics diagnostics;
  projects_.erase(name);
  if (!project["spec"]["roles"].empty()) {
    projects_.emplace(name, Project{project, Index(rbac::parse_roles(project, config_.mode, diagnostics))});
  }
  return diagnostics;
}

void Policy::set_options(const Value& settings) {
  rollback_is_apart_ = to_lower(settings["server.rbac.rollback.enforce.enable"].text()) == "true";
  objects_inherit_ = to_lower(settings["server.rbac.disableApplicationFineGrainedRBACInheritance"].text()) == "false";
}

std::vector<Policy::Grant> Policy::find_grants(const Subject& subject, std::string_view resource,
                                               std::string_view action, std::string_view project) const {
  const std::vector<const Index*> everywhere{&built_in_, &global_};
  std::vector<const Index*> here = everywhere;
  const auto own = projects_.find(project);
  if (own != projects_.end() && config_.fault.empty()) here.push_back(&own->second.index);

  std::vector<Grant> found;
  const auto add = [&](std::vector<std::string_view> names, const std::vector<const Index*>& indexes) {
    Grant grant;
    std::set<std::string_view> seen;
    while (!names.empty()) {
      const std::string_view name = names.back();
      names.pop_back();
      if (!seen.insert(name).second) continue;
      for (const Index* index : indexes) {
        for (auto [next, end] = index->roles.equal_range(name); next != end; ++next) names.emplace_back(next->second);
        for (auto [next, end] = index->rules.equal_range(name); next != end; ++next) {
          const Rule& rule = next->second;
          if (rule.object.may_match_from(project) && rule.resource.matches(resource) && rule.action.matches(action)) {
            grant.push_back(&rule);
          }
        }
      }
    }
    std::ranges::stable_partition(grant, &Rule::denies);
    found.push_back(std::move(grant));
  };

  std::vector<std::string_view> names{subject.id()};
  if (subject.kind() == Subject::Kind::Account && subject.id() == admin_name) names.push_back(admin_role);
  if (subject.kind() == Subject::Kind::SignOn && is_reserved(subject.id())) names.clear();
  if (is_token_of_other(subject, project)) names.clear();
  add(std::move(names), here);
  if (!config_.default_role.empty()) add({config_.default_role}, everywhere);
  for (const std::string& group : subject.groups()) {
    const auto binds = [&](const Index* index) { return index->roles.contains(group); };
    if (!is_reserved(group) && std::ranges::any_of(here, binds)) add({group}, here);
  }
  return found;
}

const std::vector<Policy::Grant>& Policy::grants(const Subject& subject, std::string_view resource,
                                                 std::string_view action, std::string_view project) const {
  key_.assign(subject.digest().bytes.data(), subject.digest().bytes.size());
  for (const std::string_view part : {resource, action, project}) {
    const size_t size = part.size();
    key_.append(reinterpret_cast<const char*>(&size), sizeof size).append(part);
  }
  if (const auto known = remembered_.find(key_); known != remembered_.end()) return known->second;
  if (remembered_.empty() || remembered_bytes_ > max_remembered_bytes) {
    remembered_.clear();
    remembered_bytes_ = 0;
  }
  const auto& found = remembered_[key_] = find_grants(subject, resource, action, project);
  remembered_bytes_ += key_.size() + 128;
  for (const Grant& grant : found) remembered_bytes_ += sizeof(Grant) + grant.size() * sizeof(void*);
  return found;
}

std::string_view Policy::asked_action(std::string_view resource, std::string_view action) const {
  return action == "rollback" && resource == "applications" && !rollback_is_apart_ ? "sync" : action;
}

bool Policy::allows(const Subject& subject, const Permission& permission) const {
  const auto is_allowed = [&](std::string_view action) {
    return std::ranges::any_of(grants(subject, permission.resource, action, project_of(permission)),
                               [&](const Grant& grant) {
                                 const Rule* rule = deciding_rule(grant, permission.object);
                                 return rule != nullptr && !rule->denies;
                               });
  };
  const std::string_view action = asked_action(permission.resource, permission.action);
  if (is_allowed(action)) return true;
  const bool is_on_object = action.starts_with("update/") || action.starts_with("delete/");
  return objects_inherit_ && is_on_object && is_allowed(action.substr(0, action.find('/')));
}

bool Policy::allows_all(const Subject& subject, const std::string& resource, const std::string& action) const {
  if (subject.kind() == Subject::Kind::ProjectRole) return false;
  const auto is_whole = [&](const Grant& grant) {
    const auto covers = [&](const Rule* rule) { return rule->object.matches_all(is_named_with_project(resource)); };
    return std::ranges::none_of(grant, &Rule::denies) && std::ranges::any_of(grant, covers);
  };
  const auto holds_in = [&](std::string_view project) {
    return std::ranges::any_of(grants(subject, resource, asked_action(resource, action), project), is_whole);
  };
  // A project can take rights away by a `deny` of its own, or by binding somebody to a role that has one.
  return holds_in("") && std::ranges::all_of(projects_, [&](const auto& entry) {
           return (!entry.second.index.has_deny && !global_.has_deny) || holds_in(entry.first);
         });
}

std::string Policy::refusal(const Subject& subject, const Permission& permission) const {
  const std::string_view action = asked_action(permission.resource, permission.action);
  const std::string groups = describe_groups(subject.groups());
  const std::string refused = fmt::format("permission denied: {} ({}) may not {} {} \"{}\"", subject.name(), groups,
                                          action, permission.resource, permission.object);
  if (!config_.fault.empty()) {
    return fmt::format("{}. Only admin has rights until {} is mended: {}", refused, rbac::config_map_name,
                       config_.fault);
  }
  const std::string_view project = project_of(permission);
  for (const Grant& grant : grants(subject, permission.resource, action, project)) {
    const Rule* rule = deciding_rule(grant, permission.object);
    if (rule != nullptr && rule->denies) return fmt::format("{}. It is denied by: {}", refused, rule->text);
  }
  if (is_token_of_other(subject, project)) return refused + ". A project's token has no rights in other projects";
  const std::string place =
      subject.kind() == Subject::Kind::ProjectRole && !project.empty()
          ? fmt::format("the role {} of the project {}", project_role_of(subject.id()).second, project)
          : std::string(rbac::config_map_name);
  return fmt::format("{}. This line in {} would allow it: {}", refused, place,
                     rbac::allowing_line(subject.id(), permission.resource, action, permission.object, config_.mode));
}

}  // namespace drover::access
