#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "value/value.hpp"

// What commands read beside their flags. All of it throws Error.
namespace drover::cli::remote {

/// Asks on standard error for a line of standard input.
std::string ask(std::string_view prompt);
/// The same without an echo.
std::string ask_secret(std::string_view prompt);
/// Asks for consent only where a person is watching, since `argocd`'s scripts give none.
void confirm_on_terminal(std::string_view question);

/// A file's text, a URL's, or with "-" standard input's.
std::string read_source(const std::string& place);
/// The objects there, of which there is at least one. Each is a valid one of this kind of Argo CD's.
std::vector<Value> read_objects(const std::string& place, std::string_view kind);
Value new_object(std::string_view kind, std::string_view name);

/// From KEY=VALUE.
Value to_pair(const std::string& word);
/// A token's life in seconds, from "12h" or "30d". Zero is for ever.
int64_t to_lifetime(const std::string& text);

}  // namespace drover::cli::remote
