#pragma once

#include <string_view>
#include <vector>

#include "value/position.hpp"

// What a message may quote of a file.
namespace drover {

/// Whether the text has a word such as "password", or a URL with a user in it.
bool may_hold_credential(std::string_view text);

/// For each line, whether it is among parameters or inline values, which a chart may put in a Secret.
std::vector<bool> find_parameter_lines(const std::vector<std::string_view>& lines);

/// Leaves only the key of the quoted line, for a line whose value may be meant for a Secret.
void hide_value(Location& location);

/// The character with which a value was written in the text that was parsed, or 0 if that is unknown.
char first_character(Position position);

}  // namespace drover
