#pragma once

#include <string>
#include <string_view>

#include "gotemplate/datum.hpp"

namespace drover::render::helm {

/// `toYaml`.
gotemplate::Datum yaml_text(gotemplate::Run& run, gotemplate::Datum value);

/// As Go's BurntSushi/toml writes and reads it. These throw Error.
std::string to_toml(const Value& value);
Value parse_toml(std::string_view text);

}  // namespace drover::render::helm
