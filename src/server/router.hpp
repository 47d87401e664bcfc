#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "server/route.hpp"

namespace drover::server {

/// A route's `http`, taken apart.
struct Pattern {
  explicit Pattern(std::string_view http);

  struct Segment {
    std::string text;  ///< a variable's name, or the literal
    bool is_variable = false;
  };

  std::string method;
  std::vector<Segment> segments;
  bool takes_rest = false;  ///< its last variable does
};

/// Finds the route for a request. Where several fit, the one whose literal segments come first wins.
class Router {
 public:
  explicit Router(Routes routes);

  struct Match {
    const Route* route = nullptr;
    std::vector<std::pair<std::string, std::string>> variables;
    bool has_other_methods = false;
  };

  /// `path` is still escaped, so that a variable may hold a slash.
  Match find(std::string_view method, std::string_view path) const;
  /// Null if there is none. `path` is "/package.Service/Method".
  const Route* find_rpc(std::string_view path) const;

 private:
  Routes routes_;
  std::vector<std::pair<Pattern, const Route*>> patterns_;
  std::map<std::string, const Route*, std::less<>> rpcs_;
};

}  // namespace drover::server
