#pragma once

#include <memory>
#include <vector>

#include "value/value.hpp"

namespace drover::fleet::appset {

/// Where a row's parameters were written: its list element, its cluster, its file.
std::vector<Step> origins_of(const Value& row);

/// The same from the position of a generated Application's name. Empty for any other position.
std::vector<Step> row_story_of(Position name);

/// Gives the names of a set's Applications a story, so that any message about one can say which row it came from.
class RowOrigins {
 public:
  RowOrigins();

  void attach(Value& application, const Value& row);
  /// Keep it for as long as the story is wanted.
  const SourcePtr& source() const { return source_; }

 private:
  struct Named {
    Position name;
    Value row;
  };

  std::shared_ptr<std::vector<Named>> named_ = std::make_shared<std::vector<Named>>();
  SourcePtr source_;  ///< has a line for each of `named_`
};

}  // namespace drover::fleet::appset
