#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "value/position.hpp"

namespace drover::gotemplate {

/// What a template printed, and which place in it printed each part.
struct Output {
  struct Part {
    uint32_t offset;
    bool verbatim;  ///< the template's own text, as opposed to an action's result
    Position position;
  };

  std::string text;
  std::vector<Part> parts;

  void erase_all(std::string_view unwanted);
  /// A piece of the text and a line break, as a source whose positions lead back to the template while that lives.
  /// It keeps `companions` alive.
  SourcePtr to_source(std::string name, std::string_view piece, std::vector<SourcePtr> companions = {}) const;
};

}  // namespace drover::gotemplate
