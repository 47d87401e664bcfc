#pragma once

#include <string>
#include <string_view>

#include "value/excerpt.hpp"
#include "value/value.hpp"

namespace drover {

/// The text of a map's member as a source of its own, whose positions lead back into the map's file.
inline SourcePtr embedded_source(std::string name, const Value& map, std::string_view member) {
  // The lines of a block start below its key, by custom two columns further in.
  const auto origin = [key = map.position_of(member), start = map[member].position()](int line, int column) {
    return first_character(start) == '|' ? Position{key.source, static_cast<uint64_t>(key.line + line),
                                                    static_cast<uint64_t>(key.column + column + 1)}
                                         : key;
  };
  return Source::make(std::move(name), map[member].string(), origin);
}

}  // namespace drover
