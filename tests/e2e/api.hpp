#pragma once

#include "e2e/fleet.hpp"
#include "net/http.hpp"

namespace drover::test {

struct ApiReply {
  int status = 0;
  Value json;  ///< null unless the body is JSON
  std::string text;
  std::map<std::string, std::string> headers;
};

testing::AssertionResult answers(const ApiReply& reply, int status);

/// Somebody who calls the REST API, and trusts only the certificate that the server generated.
class ApiUser {
 public:
  ApiUser(std::string url, std::string authority)
      : url_(std::move(url)),
        http_(std::make_shared<net::HttpClient>(net::Transport{.authority = std::move(authority)})) {}

  /// `request` is such as "GET /api/v1/applications?name=a".
  ApiReply call(std::string_view request, const Value& body = {}) const;
  net::Request prepare(std::string_view request, const Value& body = {}) const;
  ApiReply send(net::Request request) const;
  /// Collects a stream's results while the loop turns, as it does in `eventually`, for as long as the answer lives.
  std::shared_ptr<const std::vector<Value>> follow(std::string_view path) const;

  std::string token;  ///< empty for somebody who has not logged in

 private:
  std::string url_;
  std::shared_ptr<net::HttpClient> http_;
};

/// Its members are for after `serve()`.
class ApiTest : public FleetTest {
 protected:
  /// Such as "127.0.0.1:40123".
  std::string address() const;
  std::string admin_password();
  ApiUser anonymous();
  /// Throws if the login fails.
  ApiUser log_in(const std::string& name, const std::string& password);
  ApiUser admin() { return log_in("admin", admin_password()); }
};

}  // namespace drover::test
