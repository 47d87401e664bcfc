#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/glob.hpp"
#include "value/diagnostic.hpp"

namespace drover::check {

struct Rule {
  std::string_view name;
  std::string_view summary;
};

/// Sorted by name.
std::span<const Rule> all_rules();

/// Says so if the comment at a warning names a rule that is close to its own.
void note_unknown_rules(Diagnostic& diagnostic);

/// Which warnings a configuration file turns off.
class Silencer {
 public:
  Silencer() = default;
  /// Throws Error.
  explicit Silencer(const Source& configuration);

  /// `path` is that of the warning's file, from the configuration's folder.
  bool silences(const Diagnostic& diagnostic, std::string_view path) const;

 private:
  struct Entry {
    std::string rule;
    std::vector<Glob> paths;  ///< empty for all
  };
  std::vector<Entry> entries_;
};

}  // namespace drover::check
