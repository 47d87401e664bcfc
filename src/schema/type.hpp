#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "value/value.hpp"

// Types are written in YAML:
//
//   string, boolean, integer, int-or-string, time    scalars
//   any, object                                      anything; any map
//   A|B|C                                            one of these strings
//   Name                                             an entry of `types`
//   <T>                                              a map from any string to T
//   [T], [T, key]                                    a list; one whose items the API server merges by that field
//   {a: T, b!: T}                                    fields, of which `b` is required
//
// A type that is one word may be followed by `=DEFAULT`, `MIN..MAX` or `opaque`.
namespace drover::schema {

struct Type;
using TypePtr = std::shared_ptr<const Type>;

struct Field {
  TypePtr type;
  bool required = false;
};

struct Type {
  enum class Shape : uint8_t { String, Boolean, Integer, IntOrString, Time, Any, Object, Map, List, Fields };

  Shape shape = Shape::Any;
  std::map<std::string, Field, std::less<>> fields;
  TypePtr element;  ///< of a list or map
  std::string merge_key;
  std::vector<std::string> choices;
  std::optional<std::pair<int, int>> range;
  Value default_value;
  /// Checked by drover but not spelled out in the CRD, which would otherwise grow past a megabyte.
  bool opaque = false;
};

struct KindDefinition {
  /// kind, group, versions (the last is stored), plural, shortNames, clusterWide, statusSubresource, columns.
  Value facts;
  Type type;  ///< of the whole object
};

/// Parsed on first use.
const std::vector<KindDefinition>& hub_definitions();

}  // namespace drover::schema
