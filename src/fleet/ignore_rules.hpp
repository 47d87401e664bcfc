#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/glob.hpp"
#include "value/diagnostic.hpp"
#include "value/value.hpp"

// What an Application, an object or `argocd-cm` says about comparing.
namespace drover::fleet {

/// A name that may have wildcards.
class NamePattern {
 public:
  NamePattern(const char* name = "") : text_(name) {}
  /// Throws Error at `position` if it is malformed.
  NamePattern(std::string_view text, Position position);

  const std::string& text() const { return text_; }
  bool matches(std::string_view name) const { return glob_ ? glob_->matches(name) : text_ == "*" || text_ == name; }

 private:
  std::string text_;
  std::optional<Glob> glob_;
};

/// One entry of `ignoreDifferences`, or the `knownTypeFields` of a kind.
struct IgnoredFields {
  NamePattern group;
  NamePattern kind;
  std::string ns;  ///< this and `name` are empty for any
  std::string name;
  std::vector<std::string> json_pointers;
  std::vector<Value> jq_expressions;
  std::vector<std::string> managers;
  /// Dotted paths, below which another spelling of the same quantity or duration is no difference.
  std::vector<std::string> typed_fields;

  /// Reports each pointer and expression that is malformed. Throws Error for such a pattern.
  static IgnoredFields parse(const Value& entry, Diagnostics& diagnostics);

  bool applies_to(const Value& object) const;
};

/// Whether the object's `argocd.argoproj.io/compare-options` has this one.
bool has_compare_option(const Value& object, std::string_view option);
/// Warns of those that drover does not know, or cannot follow.
Diagnostics check_compare_options(const Value& object);

}  // namespace drover::fleet
