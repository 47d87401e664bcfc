#include "e2e/api.hpp"

#include "base/text.hpp"
#include "object/secret.hpp"
#include "value/json.hpp"

namespace drover::test {

testing::AssertionResult answers(const ApiReply& reply, int status) {
  if (reply.status == status) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "status " << reply.status << ": " << reply.text;
}

net::Request ApiUser::prepare(std::string_view request, const Value& body) const {
  const size_t space = request.find(' ');
  net::Request prepared{.method = std::string(request.substr(0, space)),
                        .url = url_ + std::string(request.substr(space + 1))};
  if (!token.empty()) prepared.headers.emplace_back("Authorization", "Bearer " + token);
  if (prepared.method != "GET") prepared.headers.emplace_back("Content-Type", "application/json");
  if (!body.is_null()) prepared.body = to_json(body);
  return prepared;
}

ApiReply ApiUser::send(net::Request request) const {
  net::Response response = net::run(http_->send(std::move(request)));
  const bool is_json = response.headers["content-type"] == "application/json" && !contains(response.body, "\n");
  return {response.status, is_json && !response.body.empty() ? parse_json(response.body) : Value(), response.body,
          response.headers};
}

ApiReply ApiUser::call(std::string_view request, const Value& body) const {
  return send(prepare(request, body));
}

std::shared_ptr<const std::vector<Value>> ApiUser::follow(std::string_view path) const {
  struct Stream {
    std::shared_ptr<net::HttpClient> http;
    std::string unread;
    std::vector<Value> results;
    net::Scope reading;
  };
  const auto stream = std::make_shared<Stream>();
  stream->http = http_;
  net::Request request = prepare("GET " + std::string(path));
  request.timeout = std::chrono::minutes(10);
  request.on_data = [&stream = *stream](std::string_view data) {
    stream.unread += data;
    for (size_t end = 0; (end = stream.unread.find('\n')) != std::string::npos; stream.unread.erase(0, end + 1)) {
      const Value line = parse_json(stream.unread.substr(0, end));
      stream.results.push_back(line.contains("result") ? line["result"] : line);
    }
  };
  stream->reading.spawn(net::discard(http_->send(std::move(request))));
  return {stream, &stream->results};
}

std::string ApiTest::address() const {
  constexpr std::string_view mark = "listening at https://";
  const std::string log = controller_log();
  const size_t start = log.find(mark) + mark.size();
  return log.substr(start, log.find_first_of("\"\n", start) - start);
}

std::string ApiTest::admin_password() {
  return secret_field(hub.get("Secret", ns, "argocd-initial-admin-secret"), "password");
}

ApiUser ApiTest::anonymous() {
  return {"https://" + address(), secret_field(hub.get("Secret", ns, "drover-server-tls"), "tls.crt")};
}

ApiUser ApiTest::log_in(const std::string& name, const std::string& password) {
  ApiUser user = anonymous();
  const ApiReply reply = user.call("POST /api/v1/session", Value::map({{"username", name}, {"password", password}}));
  if (reply.status != 200) throw std::runtime_error("the login failed: " + reply.text);
  user.token = reply.json["token"].string();
  return user;
}

}  // namespace drover::test
