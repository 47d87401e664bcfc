#pragma once

#include <string_view>
#include <vector>

#include "base/glob.hpp"
#include "value/position.hpp"

namespace drover::render::helm {

/// A .helmignore file.
class IgnoreRules {
 public:
  IgnoreRules() = default;
  /// Throws Error.
  explicit IgnoreRules(const Source& file);

  bool ignores(std::string_view path, bool is_folder) const;

 private:
  struct Rule {
    Glob pattern;
    bool negated;
    bool folders_only;
    bool whole_path;
  };

  std::vector<Rule> rules_;
};

}  // namespace drover::render::helm
