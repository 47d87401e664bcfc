#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/clock.hpp"
#include "fleet/appset/questions.hpp"
#include "net/http.hpp"
#include "net/task.hpp"

namespace drover::fleet {

/// How many questions a driver has with servers at one time.
constexpr size_t questions_at_once = 8;

/// What to keep between askings of one question.
struct ServerMemory {
  /// By URL. An unchanged page is not sent again, and GitHub does not count it against the rate limit.
  std::map<std::string, net::Response> pages;
  std::optional<Time> limited_until;  ///< set while the server's rate limit is used up
};

/// Asks GitHub, GitLab, Gitea or a plugin. The answer is whole or unknown, and its errors hold no token.
net::Task<Answer> ask_server(Question question, ServerMemory& memory);

}  // namespace drover::fleet
