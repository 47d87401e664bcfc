#pragma once

#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "cli/command.hpp"
#include "cli/remote/transport.hpp"
#include "net/coordination.hpp"
#include "server/failure.hpp"

namespace drover::cli::remote {

using server::Code;

/// The API's answer was an error.
class Refusal : public Error {
 public:
  Refusal(Code refusal_code, Diagnostic cause) : Error(std::move(cause)), code(refusal_code) {}

  Code code;
};

/// A path under /api/v1, from its unescaped segments.
std::string path_of(std::initializer_list<std::string_view> segments);
/// "a=1&b=2&b=3", from a map of scalars and lists. Empty values are left out.
std::string query_of(const Value& parameters);

/// The messages of one streaming call, which ends with this object.
class Stream {
 public:
  Stream(Transport& transport, server::HttpRequest request);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  /// Empty at the stream's end, or at the deadline.
  std::optional<Value> next(std::optional<net::Instant> deadline = {});
  bool has_ended() const { return call_.await_ready() && read_ == received_.size(); }

 private:
  std::string received_;
  size_t read_ = 0;
  net::Task<net::Response> call_;
};

/// Argo CD's REST API, for one command. It connects at the first call. Calls block, and throw Refusal or Error.
class Client {
 public:
  explicit Client(const CommonOptions& options) : common(options) {}
  Client(const CommonOptions& options, Login login) : common(options), login_(std::move(login)) {}

  const Login& login();
  /// False if it works through the hub's kubeconfig.
  bool is_remote() { return !login().server.empty(); }

  Value get(const std::string& path, const Value& query = {}) { return call("GET", path, query); }
  /// Null if it does not exist, or may not be seen: the API does not tell these apart.
  Value find(const std::string& path, const Value& query = {});
  /// Null if the deadline comes first.
  Value call(std::string_view method, const std::string& path, const Value& query = {}, const Value& body = {},
             std::optional<net::Instant> deadline = {});
  std::unique_ptr<Stream> stream(const std::string& path, const Value& query);

  const CommonOptions& common;

 private:
  Transport& transport();

  std::optional<Login> login_;
  std::unique_ptr<Transport> transport_;
};

/// Logs in with a password, and answers the token.
std::string open_session(Client& client, const std::string& username, const std::string& password);

/// The server did not answer.
class NoAnswer : public Error {
 public:
  using Error::Error;
};

}  // namespace drover::cli::remote
