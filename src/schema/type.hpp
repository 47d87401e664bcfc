#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "value/value.hpp"

namespace drover::schema {

struct Type;
using TypePtr = std::shared_ptr<const Type>;

struct Field {
  TypePtr type;
  bool required = false;
};

/// What a name or another text must look like.
struct TextRule {
  std::function<bool(std::string_view)> accepts;
  std::string advice;
};
using TextRulePtr = std::shared_ptr<const TextRule>;

struct Type {
  enum class Shape : uint8_t {
    String,
    Boolean,
    Integer,
    IntOrString,
    Time,
    Any,
    Object,
    Number,
    Quantity,
    Bytes,
    Undescribed,  ///< anything but a list with an item left blank
    Map,
    List,
    Fields,
  };

  Shape shape = Shape::Any;
  std::map<std::string, Field, std::less<>> fields;
  TypePtr element;                      ///< of a list or map, or of the fields that are not listed if there may be any
  std::vector<std::string> merge_keys;  ///< the fields that tell a list's items apart
  std::vector<std::string> choices;
  std::optional<std::pair<double, double>> range;
  TextRulePtr rule;  ///< for a string, or for a map's keys
  bool nullable = false;
  Value default_value;
  /// Checked by drover but not spelled out in the CRD, which would otherwise grow past a megabyte.
  bool opaque = false;
};

/// One version of one kind.
struct Kind {
  TypePtr type;
  bool namespaced = true;
  TextRulePtr name_rule;
};

struct KindDefinition {
  /// kind, group, versions (the last is stored), plural, shortNames, clusterWide, statusSubresource, columns.
  Value facts;
  Kind kind;
};

/// Parsed on first use.
const std::vector<KindDefinition>& hub_definitions();

}  // namespace drover::schema
