#pragma once

#include <functional>
#include <string>
#include <vector>

#include "source/tree_reader.hpp"

namespace drover::render {

/// A small Git commit can stand for endless folders, by naming the same one again and again.
constexpr size_t max_walked_entries = 500'000;

/// Visits what lies below a folder, in order of name. It goes into a folder if `visit` answers true, and never through
/// a link. Throws Error past `max_walked_entries`.
void walk(source::TreeReader& files, const std::string& folder,
          const std::function<bool(const std::string& path, source::FileKind kind)>& visit);

/// The files that a pattern with `*`, `?`, `[]`, `{}` and `**` matches, from `folder`. A folder's files come before
/// those of its subfolders.
std::vector<std::string> find_files(source::TreeReader& files, const std::string& folder, std::string_view pattern);

}  // namespace drover::render
