#include "cli/remote/client.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "value/json.hpp"
#include "value/patch.hpp"

namespace drover::cli::remote {
namespace {

server::HttpRequest request_for(std::string_view method, const std::string& path, const Value& query,
                                const Value& body) {
  const std::string parameters = query_of(query);
  return {.method = std::string(method),
          .target = parameters.empty() ? path : path + "?" + parameters,
          .headers = {{"content-type", "application/json"}},
          .body = body.is_null() ? "" : to_json(body)};
}

[[noreturn]] void refuse(const Value& error) {
  const auto code =
      static_cast<Code>(error["code"].integer(error["grpc_code"].integer(static_cast<int>(Code::Unknown))));
  if (code == Code::Unavailable) throw NoAnswer(Diagnostic{.message = error["message"].string()});
  throw Refusal(
      code, {.message = error["message"].string(),
             .hint = code == Code::Unauthenticated ? "log in with `drover login SERVER`, or again with `drover relogin`"
                                                   : ""});
}

Value decode(const net::Response& response) {
  const Value body = attempt({}, [&](Diagnostics&) { return parse_json(response.body); }).value.value_or(Value());
  if (response.ok() && body.is_map()) return body;
  const bool is_outage = response.status >= 502 && response.status <= 504;
  // A proxy may word its own errors as JSON too.
  if (body["message"].is_string() && (body["code"].is_int() || !is_outage)) refuse(body);
  if (body["error"].is_map()) refuse(body["error"]);
  Diagnostic problem{
      .message = fmt::format("the server answered with the status {}, and not as Argo CD's API does", response.status)};
  if (is_outage) throw NoAnswer(problem);
  problem.hint = "check the address, --plaintext and --grpc-web-root-path";
  throw Error(problem);
}

net::Response result_of(net::Task<net::Response>& call) {
  try {
    return call.await_resume();
  } catch (const net::NetworkError& error) {
    if (!contains(error.what(), "certificate"))
      throw NoAnswer(Diagnostic{.message = fmt::format("the server does not answer: {}", error.what())});
    Diagnostic problem{.message = fmt::format("no trusted connection to the server: {}", error.what())};
    const bool is_own = contains(error.what(), "client certificate") || contains(error.what(), " alert ");
    problem.hint = is_own ? "check --client-crt and --client-crt-key"
                          : "--server-crt FILE trusts the server's certificate, and --insecure does not check it";
    throw Error(problem);
  }
}

/// False if the deadline came first.
bool run_until(const std::function<bool()>& finished, std::optional<net::Instant> deadline) {
  bool is_late = false;
  net::Subscription alarm;
  if (deadline) alarm = net::after(std::chrono::ceil<Duration>(*deadline - net::now()), [&] { is_late = true; });
  net::run_until([&] { return is_late || finished(); });
  return finished();
}

}  // namespace

std::string path_of(std::initializer_list<std::string_view> segments) {
  std::string path = "/api/v1";
  for (const std::string_view segment : segments) {
    if (trim(segment, ".").empty()) throw Error({}, "\"{}\" is not a name", segment);
    path += "/" + net::url_escape(segment);
  }
  return path;
}

std::string query_of(const Value& parameters) {
  std::string query;
  for (const auto& [name, given] : parameters.entries()) {
    for (const Value& value : given.is_list() ? given.items() : std::span(&given, 1)) {
      const std::string text = scalar_text(value);
      if (!text.empty()) query += fmt::format("{}{}={}", query.empty() ? "" : "&", name.text(), net::url_escape(text));
    }
  }
  return query;
}

Stream::Stream(Transport& transport, server::HttpRequest request)
    : call_(transport.send(std::move(request), [this](std::string_view piece) {
        received_.erase(0, std::exchange(read_, 0));
        received_ += piece;
      })) {
  call_.start();
}

std::optional<Value> Stream::next(std::optional<net::Instant> deadline) {
  const auto line_end = [this] { return received_.find('\n', read_); };
  std::string_view line;
  while (line.empty()) {
    if (!run_until([&] { return line_end() != std::string::npos || call_.await_ready(); }, deadline))
      return std::nullopt;
    const size_t end = line_end();
    if (end == std::string::npos) {
      read_ = received_.size();
      if (const net::Response response = result_of(call_); !response.ok()) decode(response);
      return std::nullopt;
    }
    line = trim(std::string_view(received_).substr(read_, end - read_));
    read_ = end + 1;
  }
  const Value message = parse_json(line);
  if (message["error"].is_map()) refuse(message["error"]);
  return message["result"];
}

const Login& Client::login() {
  if (!login_) login_ = choose_login(common);
  return *login_;
}

Transport& Client::transport() {
  if (transport_) return *transport_;
  if (is_remote() && !common.repositories.empty())
    throw Error({}, "the server cannot read the folders that --repo names");
  transport_ = is_remote() ? server_transport(login()) : hub_transport(common);
  return *transport_;
}

Value Client::find(const std::string& path, const Value& query) {
  try {
    return get(path, query);
  } catch (const Refusal& refusal) {
    if (refusal.code != Code::NotFound && refusal.code != Code::PermissionDenied) throw;
    return {};
  }
}

Value Client::call(std::string_view method, const std::string& path, const Value& query, const Value& body,
                   std::optional<net::Instant> deadline) {
  net::Backoff backoff(Duration(500), std::chrono::seconds(10));
  // A write that got no answer may still have happened.
  for (int retries = method == "GET" ? common.server.retries : 0;; --retries) {
    net::Task<net::Response> exchange = transport().send(request_for(method, path, query, body), {});
    exchange.start();
    if (!run_until([&] { return exchange.await_ready(); }, deadline)) return {};
    try {
      return decode(result_of(exchange));
    } catch (const NoAnswer&) {
      if (retries <= 0) throw;
    }
    net::run(net::pause(backoff.next()));
  }
}

std::unique_ptr<Stream> Client::stream(const std::string& path, const Value& query) {
  return std::make_unique<Stream>(transport(), request_for("GET", path, query, {}));
}

std::string open_session(Client& client, const std::string& username, const std::string& password) {
  try {
    return client
        .call("POST", path_of({"session"}), {}, Value::map({{"username", username}, {"password", password}}))["token"]
        .string();
  } catch (Refusal& refusal) {
    refusal.diagnostic.hint.clear();
    throw;
  }
}

}  // namespace drover::cli::remote
