#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

namespace re2 {
class RE2;
}

namespace drover {

/// A compiled wildcard pattern: `*`, `?`, `[a-z]` and backslash escapes.
class Glob {
 public:
  enum class Syntax : uint8_t {
    Path,       ///< Go's path.Match: wildcards stop at a slash
    Text,       ///< wildcards cross slashes, and `{a,b}` gives alternatives
    Separated,  ///< as Text, but only `**` crosses slashes
  };

  /// Throws std::invalid_argument for a malformed pattern.
  Glob(std::string_view pattern, Syntax syntax);

  bool matches(std::string_view text) const;

 private:
  std::shared_ptr<const re2::RE2> expression_;
};

}  // namespace drover
