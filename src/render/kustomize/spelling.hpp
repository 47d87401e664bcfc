#pragma once

#include <cstdint>
#include <optional>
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
  Value texts(const Value& map, Spelled spelled = Spelled::AsWritten);
  /// The replacement as it reads inside the old scalar's quotes, if that has any.
  Value in_style_of(const Value& old, const Value& replacement, Spelled spelled);
  /// The document as it comes out of Kustomize: unquoted dates are full timestamps, and whole numbers are integers.
  Value normalized(const Value& document);
  /// The object after Kustomize has written it as YAML and read it back. That moves line breaks in `>` strings, and
  /// makes a blank value an empty string inside `{}` or `[]`, and null elsewhere.
  Value rewritten(const Value& object, Spelled spelled);
  /// A new scalar that has text but no type yet, until `rewritten` reads it or `merged` quotes it. It has no column.
  static Value untyped(std::string_view text, Position position);
  static bool is_untyped(const Value& value) {
    return value.is_string() && value.position() && value.position().column == 0;
  }
  /// The scalar after a strategic merge has passed over it, which removes a blank one.
  std::optional<Value> merged(const Value& scalar, Spelled spelled);
  /// The position for a scalar that takes over the style of `old`: its own, unless that would tell another style.
  Position position_in_style_of(const Value& old, Position own);
  /// The value, with its strings at positions that no longer say that they are folded or untyped.
  Value unfolded(const Value& value);

 private:
  struct File {
    SourcePtr source;
    std::vector<size_t> line_starts;  ///< filled on first use
  };

  /// A map or list, and those around it.
  struct Enclosing {
    const Value& container;
    const Enclosing* outer;
  };

  template <class Change>
  static std::optional<Value> with_scalars(const Value& value, const Enclosing* outer, const Change& change);

  bool can_read(Position position) const;
  bool is_in_flow(const Enclosing* enclosing);
  std::string_view token_start(const Value& scalar);
  bool is_quoted(const Value& scalar);
  bool is_folded(const Value& scalar) { return token_start(scalar).starts_with('>'); }

  std::unordered_map<uint32_t, File> files_;
};

}  // namespace drover::render::kustomize
