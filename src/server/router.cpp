#include "server/router.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "source/url.hpp"

namespace drover::server {
namespace {

bool fits(const Pattern& pattern, const std::vector<std::string_view>& parts) {
  const size_t count = pattern.segments.size();
  if (pattern.takes_rest ? parts.size() < count : parts.size() != count) return false;
  // The console answers every path of its own, and must not hide a mistake in the API's.
  if (pattern.segments.front().is_variable && parts.front() == "api") return false;
  for (size_t index = 0; index < count; ++index) {
    const Pattern::Segment& segment = pattern.segments[index];
    if (segment.is_variable ? parts[index].empty() && !pattern.takes_rest : segment.text != parts[index]) return false;
  }
  return true;
}

}  // namespace

Pattern::Pattern(std::string_view http) : method(http.substr(0, http.find(' '))), takes_rest(http.ends_with("...}")) {
  for (const std::string_view part : split(http.substr(method.size() + 2), '/')) {
    const bool is_variable = part.starts_with('{');
    segments.push_back({std::string(is_variable ? trim(part, "{.}") : part), is_variable});
  }
}

Router::Router(Routes routes) : routes_(std::move(routes)) {
  for (const Route& route : routes_) {
    if (!route.http.empty()) patterns_.emplace_back(Pattern(route.http), &route);
    if (!route.rpc.empty()) rpcs_.emplace("/" + route.rpc, &route);
  }
  const auto vagueness = [](const auto& entry) {
    std::string kinds;
    for (const Pattern::Segment& segment : entry.first.segments) kinds += segment.is_variable ? 'b' : 'a';
    if (entry.first.takes_rest) kinds.back() = 'c';
    return kinds;
  };
  std::ranges::stable_sort(patterns_, {}, vagueness);
}

Router::Match Router::find(std::string_view method, std::string_view path) const {
  Match match;
  if (!path.starts_with('/')) return match;
  const std::vector<std::string_view> parts = split(path.substr(1), '/');
  for (const auto& [pattern, route] : patterns_) {
    if (!fits(pattern, parts)) continue;
    match.has_other_methods = true;
    if (pattern.method != (method == "HEAD" && !route->streams ? "GET" : method)) continue;
    match.route = route;
    for (size_t index = 0; index < pattern.segments.size(); ++index) {
      if (!pattern.segments[index].is_variable) continue;
      const bool is_rest = pattern.takes_rest && index + 1 == pattern.segments.size();
      const std::string_view text = is_rest ? std::string_view(parts[index].begin(), path.end()) : parts[index];
      match.variables.emplace_back(pattern.segments[index].text, source::percent_decode(text));
    }
    break;
  }
  return match;
}

const Route* Router::find_rpc(std::string_view path) const {
  const auto found = rpcs_.find(path);
  return found == rpcs_.end() ? nullptr : found->second;
}

}  // namespace drover::server
