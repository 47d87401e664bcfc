#pragma once

#include <memory>

#include "value/value.hpp"

namespace drover::fleet {

/// A set's `ignoreApplicationDifferences`. Copies are cheap.
class IgnoredDifferences {
 public:
  IgnoredDifferences() = default;
  /// Throws Error for a malformed pointer or jq expression.
  explicit IgnoredDifferences(const Value& entries);

  /// The generated Application, with the ignored fields as the stored one has or lacks them.
  Value keep(Value generated, const Value& stored) const;

 private:
  struct Rules;
  std::shared_ptr<const Rules> rules_;
};

}  // namespace drover::fleet
