#pragma once

#include <memory>
#include <string>
#include <vector>

namespace drover::access {

/// What a line of Argo CD's policy allows, such as {"applications", "sync", "default/shop"}.
struct Permission {
  std::string resource;
  std::string action;
  std::string object;
};

/// What one user may do. It follows the policy, so a long stream sees changes to it.
class Rights {
 public:
  virtual ~Rights() = default;
  virtual bool allows(const Permission& permission) const = 0;
  /// Whether it allows the action on every object, so that a list need not ask for each.
  virtual bool allows_all(const std::string& resource, const std::string& action) const = 0;
  /// Says who is refused, with which groups, and the policy line that would allow it.
  virtual std::string refusal(const Permission& permission) const = 0;
  /// False once the token has expired or been revoked.
  virtual bool is_current() const = 0;
};

struct Caller {
  std::string name;
  std::vector<std::string> groups;
  std::string issuer;
  std::shared_ptr<const Rights> rights;  ///< null for somebody who has not logged in
  std::string why_anonymous;             ///< what was wrong with the token, if there was one

  bool is_anonymous() const { return !rights; }
  bool may(const Permission& permission) const { return rights && rights->allows(permission); }

  /// For a command that works through the hub's kubeconfig, where Kubernetes checks the rights.
  static Caller unrestricted(std::string name);
};

}  // namespace drover::access
