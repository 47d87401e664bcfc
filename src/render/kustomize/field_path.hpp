#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "value/value.hpp"

namespace drover::render::kustomize {

/// The dotted paths of replacements and vars, such as `spec.containers.[name=app].args.0`.
class FieldPath {
 public:
  /// `path` is a string, or null for `metadata.name`.
  explicit FieldPath(const Value& path);

  /// Also reads `ports[0]` as `ports.0`, as vars do.
  void split_indexes();

  const std::string& text() const { return text_; }
  Position position() const { return position_; }

  /// The one value there, or a null pointer. `[key=text]` takes the first item with exactly that text.
  const Value* find(const Value& object) const;

  struct Visitor {
    bool create = false;
    /// Called for each value at the path. `created` says that it is new, and still null.
    std::function<void(Value& field, bool created)> at_end;
    /// Called for a string that the path leads into, with the rest of the path.
    std::function<void(Value& string, const FieldPath& rest)> inside_string;
  };
  /// Answers whether it found anything. `*` takes every item, and `[key=pattern]` each one where the pattern occurs.
  bool visit(Value& object, const Visitor& visitor) const { return visit(object, 0, false, visitor); }

 private:
  bool visit(Value& node, size_t step, bool created, const Visitor& visitor) const;
  bool visit_matching(Value& list, size_t step, const Visitor& visitor) const;

  std::string text_;
  Position position_;
  std::vector<std::string> steps_;
};

}  // namespace drover::render::kustomize
