#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace drover {

/// Every piece between separators, empty ones included. The pieces point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string_view trim(std::string_view text, std::string_view characters = " \t\r\n");
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
/// ASCII letters only.
std::string to_lower(std::string_view text);

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Without a UTF-8 byte order mark at its start.
inline std::string_view without_bom(std::string_view text) {
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

/// With control characters spelled out, so that others' text cannot forge a line or steer a terminal.
std::string printable(std::string_view text);

/// "1 cluster", "3 clusters".
std::string count_of(size_t count, std::string_view noun);

/// The candidate that `word` is most likely a misspelling of, or "" if none is close.
std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates);

std::string to_hex(std::string_view bytes);
std::string to_base64(std::string_view bytes);
/// Padded base64, in which line breaks are skipped as Go skips them. Empty if malformed.
std::optional<std::string> from_base64(std::string_view text);

}  // namespace drover
