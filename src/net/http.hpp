#pragma once

#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "net/task.hpp"

namespace drover::net {

/// How to reach a server and whom to trust. Certificates and the key are PEM text.
struct Transport {
  std::string authority;  ///< empty for the system's
  std::string certificate;
  std::string key;
  bool insecure = false;
  std::string server_name;  ///< to verify in place of the URL's host
  std::string proxy;        ///< empty for the environment's

  friend bool operator==(const Transport&, const Transport&) = default;
};

struct Request {
  std::string method = "GET";
  std::string url;
  std::vector<std::pair<std::string, std::string>> headers;
  std::string body;
  Duration timeout = std::chrono::seconds(75);
  size_t max_response_bytes = size_t{1} << 30;
  /// The Authorization header is not sent on to other hosts.
  bool follow_redirects = false;
  /// Takes a successful response's body piece by piece, in place of Response::body.
  std::function<void(std::string_view)> on_data;
};

struct Response {
  int status = 0;
  std::map<std::string, std::string> headers;  ///< names in lower case
  std::string body;

  bool ok() const { return status >= 200 && status < 300; }
};

/// No complete response came.
class NetworkError : public std::runtime_error {
 public:
  NetworkError(const std::string& message, bool was_cut_off) : std::runtime_error(message), cut_off(was_cut_off) {}

  bool cut_off;  ///< a connection was there and broke, so a new one may well work
};

/// A pool of connections, each carrying many requests where the server speaks HTTP/2. It outlives its requests.
class HttpClient {
 public:
  explicit HttpClient(Transport transport = {});
  ~HttpClient();

  Task<Response> send(Request request);
  /// For the requests from now on.
  void set_client_certificate(std::string certificate, std::string key);

 private:
  class Pool;
  Transport transport_;
  std::unique_ptr<Pool> pool_;
};

/// Makes text safe as one path segment or query value.
std::string url_escape(std::string_view text);

}  // namespace drover::net
