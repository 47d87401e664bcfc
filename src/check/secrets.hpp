#pragma once

#include <set>
#include <span>
#include <string>

#include "value/position.hpp"
#include "value/value.hpp"

namespace drover::check {

/// Keeps Secrets' values out of quoted lines, wherever else they are written: in values files, Applications or sets.
class SecretValues {
 public:
  void add(std::span<const Value> objects);
  bool occur_in(std::string_view text) const;
  void hide(Location& location) const;

 private:
  void add_text(std::string_view text);

  std::set<std::string, std::less<>> lines_;
  std::set<const void*> seen_;
};

}  // namespace drover::check
