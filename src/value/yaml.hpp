#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "value/diagnostic.hpp"
#include "value/value.hpp"

namespace drover {

/// The two generations of Go's YAML library type some plain scalars differently.
enum class YamlDialect : uint8_t {
  Kubernetes,  ///< kubectl, Argo CD and Helm: `yes` and `off` are booleans, and the later of a key and `<<` wins
  Kustomize,   ///< those words are strings, and a key wins over `<<`
};

struct YamlOptions {
  YamlDialect dialect = YamlDialect::Kubernetes;
  /// Receives a warning for each key that a map repeats. The last one wins.
  Diagnostics* repeated_keys = nullptr;
};

constexpr size_t max_yaml_depth = 400;
/// How much aliases may add to one file, counting each node as its text plus 16 bytes.
constexpr size_t max_yaml_alias_bytes = size_t{64} << 20;

/// Every document, with null for an empty one. JSON is YAML too. Throws Error.
std::vector<Value> parse_yaml_documents(const Source& source, const YamlOptions& options = {});
/// The first document that is not empty, or null.
Value parse_yaml(const Source& source, const YamlOptions& options = {});

enum class YamlStyle : uint8_t {
  Kubernetes,  ///< sigs.k8s.io/yaml: long text is folded, and a whole number has no exponent
  Indented,    ///< yaml.v3: lists are indented, and nothing is folded
};

/// One document, byte for byte as Go writes it, ending in a line break.
std::string to_yaml(const Value& value, YamlStyle style = YamlStyle::Kubernetes);
/// The documents with `---` between them.
std::string to_yaml_stream(std::span<const Value> documents);

}  // namespace drover
