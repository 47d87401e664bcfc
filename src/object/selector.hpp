#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "value/value.hpp"

namespace drover {

/// A Kubernetes label selector. One with no requirements matches everything.
class Selector {
 public:
  /// What a selector may compare with. An ApplicationSet's parameters are any text.
  enum class Values : uint8_t { Labels, AnyText };

  /// From `matchLabels` and `matchExpressions`. Throws Error for what Kubernetes refuses.
  static Selector from(const Value& selector, Values values = Values::Labels);
  /// From kubectl's syntax: `a=b,c!=d,e in (f,g),!h`. Throws Error at `position`.
  static Selector parse(std::string_view text, Position position = {});

  bool matches(const Value& labels) const;
  bool empty() const { return requirements_.empty(); }

 private:
  enum class Operator : uint8_t { In, NotIn, Exists, DoesNotExist };
  struct Requirement {
    std::string key;
    Operator operation;
    std::vector<std::string> values;
  };

  void add(Requirement requirement, Position position);

  Values values_ = Values::Labels;
  std::vector<Requirement> requirements_;
};

/// What most kinds ask of a name.
bool is_dns_subdomain(std::string_view text);
bool is_label_key(std::string_view text);
bool is_label_value(std::string_view text);

}  // namespace drover
