#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "value/value.hpp"

// Fields of ordinary objects that were made from a Secret's values. The object itself says which, so that they stay
// hidden on the cluster's copy too, and after the Secret has changed.
namespace drover {

/// Lists fields by their last two keys, such as "env.value". That holds wherever a controller copies or moves them.
constexpr std::string_view sensitive_annotation = "drover.io/sensitive";

constexpr std::string_view hidden_value = "(sensitive)";
constexpr std::string_view hidden_changed_value = "(sensitive, changed)";

/// Marks each field that is different in `decoy`, which was made from other secret values. A null one marks them all.
Value mark_sensitive(Value object, const Value& decoy);

inline bool has_sensitive_fields(const Value& object) {
  return object["metadata"]["annotations"].contains(sensitive_annotation);
}

/// The fields that an object, or another state of it, marks.
class SensitiveFields {
 public:
  explicit SensitiveFields(const Value& object, const Value& other = {});

  /// Hides them in a way that still shows which differ from those of `earlier`.
  Value hide(Value object, const Value& earlier = {}) const;
  /// A message about the object, without their values.
  std::string hide_in(std::string text, const Value& object) const;
  /// Their strings and numbers.
  std::vector<std::string> texts_of(const Value& object) const;

 private:
  void collect(const Value& object);
  void hide_below(Value& node, const Value* earlier, std::string_view parent) const;
  void gather(const Value& node, std::string_view parent, bool is_inside, std::vector<std::string>& texts) const;

  std::set<std::string, std::less<>> names_;
};

}  // namespace drover
