#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "net/task.hpp"

// One HTTP exchange, whether it comes over a socket or from a command in the same process.
namespace drover::server {

using Bytes = std::shared_ptr<const std::string>;
using Headers = std::vector<std::pair<std::string, std::string>>;

struct HttpRequest {
  std::string method;
  std::string target;                                       ///< the path and the query, still escaped
  std::map<std::string, std::string, std::less<>> headers;  ///< names in lower case
  std::string body;
  std::string peer;  ///< the client's IP address

  /// Empty if it is absent.
  std::string_view header(std::string_view name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? std::string_view() : found->second;
  }
};

/// Takes either one `answer`, or one `open` and then any number of `send`.
class Responder {
 public:
  virtual ~Responder() = default;
  virtual void answer(int status, Headers headers, Bytes body) = 0;
  virtual void open(Headers headers) = 0;
  /// Waits while the client is far behind.
  virtual net::Task<> send(Bytes piece) = 0;
};

}  // namespace drover::server
