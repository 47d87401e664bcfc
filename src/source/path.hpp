#pragma once

#include <optional>
#include <string>
#include <string_view>

// Paths inside a file tree: relative to its root, with slashes, and "" for the root itself.
namespace drover::source {

/// `relative` as seen from `folder`, without "." and ".." steps. Empty if it is absolute or climbs above the root.
std::optional<std::string> join_path(std::string_view folder, std::string_view relative);

/// The path of a folder's direct member.
std::string child_path(std::string_view folder, std::string_view name);
std::string_view parent_path(std::string_view path);
std::string_view base_name(std::string_view path);
/// Whether `path` is `folder` or lies below it.
bool is_within(std::string_view path, std::string_view folder);

}  // namespace drover::source
