#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "value/value.hpp"

namespace drover::render::kustomize {

/// Whether a value still has the spelling of its file. A trip through JSON, as in a JSON patch, forgets it.
enum class Spelled : uint8_t { AsWritten, AsJson };

/// How scalars were written in their files.
///
/// Kustomize edits YAML text rather than data, so its results depend on quotes, on `1.0` against `1`, and on `null`
/// against nothing. Values do not carry that, but their positions lead to it.
class Spellings {
 public:
  void add(const SourcePtr& source);

  /// The source's text from a position to the end of its line. Empty for a source that was not added.
  std::string_view rest_of_line(Position position);
  /// The scalar's text without quotes. Empty for a list, a map, or a null that was left blank.
  std::string text(const Value& value, Spelled spelled = Spelled::AsWritten);
  /// A map of each member's text.
  Value texts(Value map, Spelled spelled = Spelled::AsWritten);
  /// The replacement as it reads inside the old scalar's quotes, if that has any.
  Value in_style_of(const Value& old, const Value& replacement, Spelled spelled);
  /// The document as it comes out of Kustomize: unquoted dates are full timestamps, and whole numbers are integers.
  Value normalized(const Value& document);

 private:
  struct File {
    SourcePtr source;
    std::vector<size_t> line_starts;  ///< filled on first use
  };

  std::string_view token_start(const Value& scalar);
  bool is_quoted(const Value& scalar);
  std::optional<Value> changed_by_reading(const Value& value);

  std::unordered_map<uint32_t, File> files_;
};

}  // namespace drover::render::kustomize
