#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/glob.hpp"
#include "value/diagnostic.hpp"
#include "value/value.hpp"

// Argo CD's access policy, as argocd-rbac-cm and an AppProject's roles write it. access::Policy applies it.
namespace drover::fleet::rbac {

constexpr std::string_view config_map_name = "argocd-rbac-cm";

enum class MatchMode : uint8_t { Glob, Regex };

class Pattern {
 public:
  /// Throws std::invalid_argument if it is malformed.
  Pattern(std::string_view text, MatchMode mode);

  bool matches(std::string_view text) const;
  /// False only if it matches nothing that starts like this.
  bool may_match_from(std::string_view start) const;
  /// Whether it is known to match every text, or with `has_slash` every text that holds one.
  bool matches_all(bool has_slash) const;

 private:
  enum class Form : uint8_t { Literal, Prefix, AnySlash, Other };

  Form form_ = Form::Other;
  std::string start_;  ///< of all that it matches
  std::optional<Glob> glob_;
  std::shared_ptr<const re2::RE2> expression_;
};

/// A `p` line.
struct Rule {
  std::string subject;
  Pattern resource;
  Pattern action;
  Pattern object;
  bool denies = false;
  std::string text;
};

/// A `g` line.
struct Binding {
  std::string member;
  std::string role;
};

struct Lines {
  std::vector<Rule> rules;
  std::vector<Binding> bindings;
};

struct Config {
  Lines lines;
  std::string default_role;
  std::vector<std::string> scopes{"groups"};
  MatchMode mode = MatchMode::Glob;
  /// A fault that may hide a `deny`. The rest then grants nothing.
  std::string fault;
};

/// Takes null for a ConfigMap that does not exist.
Config parse_config(const Value& config_map, Diagnostics& diagnostics);
/// A role with a fault that may hide a `deny` is denied everything.
Lines parse_roles(const Value& project, MatchMode mode, Diagnostics& diagnostics);
/// The faults of either. Any other object has none.
Diagnostics check(const Value& object);

/// "proj:PROJECT:ROLE".
std::string role_subject(std::string_view project, std::string_view role);
/// The line that allows just this.
std::string allowing_line(std::string_view subject, std::string_view resource, std::string_view action,
                          std::string_view object, MatchMode mode);

std::span<const std::string_view> resources();
/// Without what follows the slash in a fine-grained one.
std::span<const std::string_view> actions();

}  // namespace drover::fleet::rbac
