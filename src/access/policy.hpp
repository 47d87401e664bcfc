#pragma once

#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "access/caller.hpp"
#include "base/digest.hpp"
#include "fleet/rbac.hpp"

namespace drover::access {

constexpr std::string_view admin_name = "admin";

/// Whom the policy is asked about.
class Subject {
 public:
  enum class Kind : uint8_t { Account, ProjectRole, SignOn };

  /// `policy_id` is what lines call them, and `display_name` what people do.
  Subject(Kind subject_kind, std::string policy_id, std::string display_name = "",
          std::vector<std::string> group_names = {});

  Kind kind() const { return kind_; }
  const std::string& id() const { return id_; }
  const std::string& name() const { return name_.empty() ? id_ : name_; }
  const std::vector<std::string>& groups() const { return groups_; }
  /// Equal for those who have equal rights under any policy.
  const Digest& digest() const { return digest_; }

 private:
  Kind kind_;
  std::string id_;
  std::string name_;
  std::vector<std::string> groups_;
  Digest digest_;
};

/// Who may do what: the built-in roles, argocd-rbac-cm and the projects' roles. For use on one thread.
class Policy {
 public:
  Policy();

  // Each answers the faults of what it is given. Null stands for an object that does not exist.
  Diagnostics set_config(const Value& config_map);
  Diagnostics set_project(const std::string& name, const Value& project);
  /// The `data` of argocd-cm.
  void set_options(const Value& settings);

  /// The claims of a token that count as groups.
  const std::vector<std::string>& scopes() const { return config_.scopes; }

  bool allows(const Subject& subject, const Permission& permission) const;
  bool allows_all(const Subject& subject, const std::string& resource, const std::string& action) const;
  std::string refusal(const Subject& subject, const Permission& permission) const;

 private:
  using Rule = fleet::rbac::Rule;

  struct Index {
    Index() = default;
    explicit Index(fleet::rbac::Lines lines);

    std::multimap<std::string, Rule, std::less<>> rules;
    std::multimap<std::string, std::string, std::less<>> roles;
    bool has_deny = false;
  };
  struct Project {
    Value object;
    Index index;
  };
  /// The rules that one name has through all its roles, for one resource and action. Denials come first.
  using Grant = std::vector<const Rule*>;

  std::vector<Grant> find_grants(const Subject& subject, std::string_view resource, std::string_view action,
                                 std::string_view project) const;
  const std::vector<Grant>& grants(const Subject& subject, std::string_view resource, std::string_view action,
                                   std::string_view project) const;
  std::string_view asked_action(std::string_view resource, std::string_view action) const;

  Index built_in_;
  fleet::rbac::Config config_;
  Index global_;
  std::map<std::string, Project, std::less<>> projects_;
  bool rollback_is_apart_ = false;
  bool objects_inherit_ = false;
  // A list asks the same of thousands of objects in a few projects.
  mutable std::unordered_map<std::string, std::vector<Grant>> remembered_;
  mutable size_t remembered_bytes_ = 0;
  mutable std::string key_;
};

/// The project in the subject "proj:PROJECT:ROLE" and its role, or two empty texts.
std::pair<std::string_view, std::string_view> project_role_of(std::string_view subject);

}  // namespace drover::access
