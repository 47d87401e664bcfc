#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "value/position.hpp"

namespace drover::gotemplate {

class Tracer;

/// What a template printed, and which place in it printed each part.
struct Output {
  struct Part {
    uint32_t offset = 0;
    bool verbatim : 1 = false;  ///< the template's own text, as opposed to an action's result
    uint32_t trail : 31 = 0;    ///< what the tracer knows of it
    Position position;
  };

  /// Cuts pieces from one text. If each comes after the one before, that takes time linear in the text.
  class Slicer {
   public:
    /// With offsets from the piece's start.
    std::vector<Part> parts_of(std::string_view piece, std::string_view whole, std::span<const Part> all);

   private:
    size_t last_ = SIZE_MAX;  ///< the part that the last piece began in
    Part reached_;            ///< and what was left of it
  };

  std::string text;
  std::vector<Part> parts;
  std::shared_ptr<const Tracer> tracer;
  mutable Slicer slicer;

  void erase_all(std::string_view unwanted);
  /// A piece of the text and a line break, as a source whose positions lead back to the template while that lives.
  /// It keeps `companions` alive.
  SourcePtr to_source(std::string name, std::string_view piece, std::vector<SourcePtr> companions = {}) const;
};

}  // namespace drover::gotemplate
