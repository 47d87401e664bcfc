#include "source/path.hpp"

#include "base/text.hpp"

namespace drover::source {

std::optional<std::string> join_path(std::string_view folder, std::string_view relative) {
  if (relative.starts_with('/')) return std::nullopt;
  std::string result(folder);
  for (const std::string_view step : split(relative, '/')) {
    if (step == "..") {
      if (result.empty()) return std::nullopt;
      result.resize(parent_path(result).size());
    } else if (!step.empty() && step != ".") {
      result.append(result.empty() ? "" : "/").append(step);
    }
  }
  return result;
}

std::string child_path(std::string_view folder, std::string_view name) {
  return std::string(folder).append(folder.empty() ? "" : "/").append(name);
}

std::string_view parent_path(std::string_view path) {
  const size_t slash = path.rfind('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

std::string_view base_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

bool is_within(std::string_view path, std::string_view folder) {
  return folder.empty() || (path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/'));
}

}  // namespace drover::source
