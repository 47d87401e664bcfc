#pragma once

#include <memory>
#include <string>

#include "value/diagnostic.hpp"
#include "value/value.hpp"

namespace drover::render::helm {

/// A values.schema.json, in any draft of JSON Schema from 4 to 2020-12. Safe on any thread.
class Schema {
 public:
  /// Throws Error.
  explicit Schema(const Source& file);

  /// Adds an error for each fault, which never shows the value. Messages call the values `path`.
  void check(const Value& values, const std::string& path, Diagnostics& faults) const;

  struct Compiled;

 private:
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace drover::render::helm
