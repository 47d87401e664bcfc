#pragma once

#include <span>

#include "gotemplate/datum.hpp"

// Go's and Sprig's functions, by topic.
namespace drover::gotemplate {

std::span<const Function> builtin_functions();
std::span<const Function> certificate_functions();
std::span<const Function> date_functions();
std::span<const Function> dict_functions();
std::span<const Function> encoding_functions();
std::span<const Function> list_functions();
std::span<const Function> number_functions();
std::span<const Function> path_functions();
std::span<const Function> random_functions();
std::span<const Function> regex_functions();
std::span<const Function> semver_functions();
std::span<const Function> string_functions();
std::span<const Function> word_functions();

/// Sprig's conversions, which answer 0 for what they cannot read.
int64_t to_integer(Datum value);
double to_real(Datum value);
/// Go's reflect.DeepEqual.
bool deep_equal(Run& run, Datum left, Datum right, size_t depth = 0);
/// Go's strings.SplitN.
Datum split_text(Run& run, std::string_view text, std::string_view separator, int64_t most = -1);
/// Go's path.Clean and path.Base.
std::string clean_path(std::string_view path);
std::string_view last_element(std::string_view path);
/// Go's url.QueryEscape.
std::string escape_query(std::string_view text);
/// Go's url.PathUnescape. Throws Error.
std::string unescape_percents(std::string_view text);

}  // namespace drover::gotemplate
