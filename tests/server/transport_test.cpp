#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/text.hpp"
#include "net/coordination.hpp"
#include "net/http.hpp"
#include "server/api.hpp"
#include "server/listener.hpp"
#include "server/openapi.hpp"
#include "server/protobuf.hpp"
#include "value/json.hpp"

namespace drover::server {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

/// A client that sends exactly the bytes that it is given.
class Socket {
 public:
  explicit Socket(const std::string& url) {
    sockaddr_in address{.sin_family = AF_INET,
                        .sin_port = htons(std::stoi(url.substr(url.rfind(':') + 1))),
                        .sin_addr = {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(socket_, reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
  }
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() { close(socket_); }

  void send(std::string_view bytes) const { ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL); }

  /// Up to this text, or else to the end.
  std::string receive(const std::string& last = "") const {
    return net::run(net::offload([socket = socket_, last] {
      std::string text;
      std::array<char, 4096> part{};
      for (ssize_t size = 0;
           (last.empty() || !contains(text, last)) && (size = read(socket, part.data(), part.size())) > 0;)
        text.append(part.data(), size);
      return text;
    }));
  }

 private:
  int socket_ = socket(AF_INET, SOCK_STREAM, 0);
};

/// The answer without the frames of its chunks, which may end anywhere in a message.
std::string unchunked(const std::string& answer) {
  if (!contains(answer, "Transfer-Encoding: chunked\r\n")) return answer;
  size_t at = answer.find("\r\n\r\n") + 4;
  std::string text = answer.substr(0, at);
  while (const size_t size = std::stoul(answer.substr(at), nullptr, 16)) {
    at = answer.find("\r\n", at) + 2;
    text += answer.substr(at, size);
    at += size + 2;
  }
  EXPECT_EQ(answer.substr(at), "0\r\n\r\n");
  return text;
}

class Transport : public testing::Test {
 protected:
  class Rights : public access::Rights {
   public:
    bool allows(const Permission& permission) const override { return permission.object != forbidden; }
    bool allows_all(const std::string&, const std::string&) const override { return false; }
    std::string refusal(const Permission& permission) const override { return "not yours: " + permission.object; }
    bool is_current() const override { return current; }
    bool current = true;
    std::string forbidden = "theirs";
  };

  static net::Task<Message> echo(Call& call) { co_return call.input; }

  net::Task<Message> count(Call& call) {
    const std::shared_ptr<void> open(nullptr, [this](void*) { ++ended_streams; });
    if (call.input["name"] == "early") throw Failure(Code::NotFound, "no such\r\nthing");
    call.require({"logs", "get", "talker"});
    co_await call.send(Value::map({{"type", "ADDED"}}));
    if (call.input["name"] == "late") throw Failure(Code::Unavailable, "gone");
    const Message large = Value::map({{"type", std::string(100'000, 'x')}});
    for (; call.input["name"] == "flood"; ++sent) co_await call.send(large);
    if (call.input["name"] == "forever") co_await net::Signal().wait();
    co_return {};
  }

  Routes routes() {
    const Guard by_name = Guard::all_of(
        [](const Value& input) { return std::vector<Permission>{{"applications", "get", input["name"].string()}}; });
    Routes all{{.http = "GET /api/apps/{name}",
                .rpc = "a.A/Get",
                .takes = "application.ApplicationQuery",
                .answers = "application.ApplicationQuery",
                .guard = by_name,
                .handle = echo},
               {.http = "POST /api/apps/{name}/sync",
                .takes = "application.ApplicationSyncRequest",
                .body = "*",
                .guard = by_name,
                .handle = echo},
               {.http = "GET /api/apps/watch",
                .rpc = "a.A/Watch",
                .takes = "application.ApplicationQuery",
                .answers = "ApplicationWatchEvent",
                .streams = true,
                .guard = Guard::logged_in(),
                .handle = [this](Call& call) { return count(call); }},
               {.http = "GET /api/drover/v1/own", .takes = "Refusal", .guard = Guard::anyone(), .handle = echo},
               {.http = "GET /api/unguarded", .handle = echo},
               {.http = "GET /{path...}", .guard = Guard::anyone(), .handle = echo}};
    all.push_back(openapi_route(all));
    return all;
  }

  net::Task<access::Caller> identify(const HttpRequest& request) {
    co_return request.header("authorization") == "yes" ? access::Caller{.name = "ada", .rights = rights}
                                                       : access::Caller();
  }

  static std::string request(std::string_view line, std::string_view body = "",
                             std::string_view more = "Content-Type: application/json\r\n") {
    return fmt::format("{} HTTP/1.1\r\nAuthorization: yes\r\nConnection: close\r\n{}Content-Length: {}\r\n\r\n{}", line,
                       more, body.size(), body);
  }

  std::string exchange(std::string_view bytes) {
    const Socket client(listener.url());
    client.send(bytes);
    return unchunked(client.receive());
  }

  std::string rpc(std::string_view method, const std::string& message) {
    return exchange(request(fmt::format("POST /a.A/{}", method),
                            "\0\0\0\0"s + static_cast<char>(message.size()) + message,
                            "Content-Type: application/grpc-web+proto\r\n"));
  }

  Listener::Handler handler() { return std::bind_front(&Api::serve, &api); }

  std::shared_ptr<Rights> rights = std::make_shared<Rights>();
  int ended_streams = 0;
  int sent = 0;
  Api api{routes(), std::bind_front(&Transport::identify, this)};
  Listener listener{"127.0.0.1:0", std::nullopt, handler(), {.body_bytes = 1 << 20, .bytes_in_flight = 1 << 20}};
};

TEST_F(Transport, DecodesRestAndRefusesWithTheCause) {
  const std::string deep = R"({"a":)" + std::string(200, '[') + std::string(200, ']') + "}";
  const std::vector<std::tuple<std::string, int, std::string>> cases{
      {request("GET /api/apps/a%2Fb?projects=x&projects=y+z&fields=skipped"), 200,
       R"({"name":"a/b","projects":["x","y z"]})"},
      {request("POST /api/apps/mine/sync", R"({"name":"theirs","prune":true})"), 200,
       R"({"name":"mine","prune":true})"},
      {request("GET /some/page"), 200, R"({"path":"some/page"})"},
      {request("GET /"), 200, R"({"path":""})"},
      {"GET /api/apps/mine HTTP/1.0\r\n\r\n", 401, "log in first"},
      {request("GET /api/apps/theirs"), 403, "not yours: theirs"},
      {request("GET /api/unguarded"), 403, "has no guard"},
      {request("GET /api/other"), 404, "there is no GET /api/other"},
      {request("DELETE /api/apps/mine"), 405, "there is no DELETE"},
      {request("GET /api/drover/v1/own?cod=1"), 400, "takes no parameter cod"},
      {request("GET /api/drover/v1/own?code=x"), 400, "code must be a whole number"},
      {request("POST /api/apps/mine/sync", R"({"dryRun":"true"})"), 400, "dryRun must be true or false"},
      {request("POST /api/apps/mine/sync", R"({"resources":[{"name":1}]})"), 400, "resources[].name must be a string"},
      {request("POST /api/apps/mine/sync", R"({"dryrun":true})"), 400, "did you mean dryRun?"},
      {request("POST /api/apps/mine/sync?dry_run=true"), 400, "did you mean dryRun?"},
      {request("POST /api/apps/mine/sync?later=1", R"({"unheardOf":true})"), 200, "mine"},
      {request("POST /api/apps/mine/sync", "{"), 400, "invalid JSON"},
      {request("POST /api/apps/mine/sync", "[]"), 400, "must be a JSON object"},
      {request("POST /api/apps/mine/sync", deep), 400, "nested more than 100 deep"},
      {request("POST /api/apps/mine/sync", "{}", "Content-Type: text/plain\r\n"), 400,
       "Content-Type: application/json"},
      {"POST / HTTP/1.1\r\nContent-Length: 2000000\r\n\r\n", 413, "at most 1024 KiB"},
      {"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n200000\r\n", 413, "at most 1024 KiB"},
      {"GET / HTTP/1.1\r\nA: " + std::string(70'000, 'a'), 431, "at most 64 KiB"},
      {"GET /api/apps/mine HTTP/1.1\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nAuthorization: "
       "yes\r\n\r\n",
       401, "log in first"},
      {request("GET /api/other/https://me:hunter@host"), 404, "GET /api/other/https://host"},
      {"GET / HTTP/7.0\r\n\r\n", 400, "not HTTP/1.1"}};
  for (const auto& [bytes, status, text] : cases) {
    EXPECT_THAT(exchange(bytes), testing::AllOf(StartsWith(fmt::format("HTTP/1.1 {} ", status)), HasSubstr(text)))
        << bytes.substr(0, 80);
  }
}

TEST_F(Transport, TellsHttp2ToUseHttp1) {
  const Socket client(listener.url());
  client.send("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0\0\0\1\1"s);
  EXPECT_EQ(client.receive("\4\0\0\0\0\0"s), "\0\0\0\4\0\0\0\0\0"s);
  client.send("\5\0\0\0\3\x82"s);
  EXPECT_EQ(client.receive("\x0D"), "\0\0\4\3\0\0\0\0\3\0\0\0\x0D"s);
}

TEST_F(Transport, AnswersEvenIfTheHandlerDoesNot) {
  const Listener broken("127.0.0.1:0", std::nullopt,
                        [](const HttpRequest&, Responder&) -> net::Task<> { throw std::runtime_error("broken"); });
  const Socket client(broken.url());
  client.send(request("GET /"));
  EXPECT_THAT(client.receive(), StartsWith("HTTP/1.1 500"));
}

TEST_F(Transport, TheClientSendsNothingWhoseTimeRanOutWhileItStoodStill) {
  size_t arrived = 0;
  const Listener server("127.0.0.1:0", std::nullopt, [&, serve = handler()](auto&&... request) {
    ++arrived;
    return serve(std::forward<decltype(request)>(request)...);
  });
  net::HttpClient client;
  net::Scope sending;
  sending.spawn(net::discard(client.send({.method = "POST", .url = server.url() + "/late", .timeout = 200ms})));
  // The loop does not turn, as in a process that is paused.
  for (const net::Instant later = net::now() + 200ms; net::now() <= later;) {
  }
  EXPECT_THROW(net::run(sending.join()), net::NetworkError);
  EXPECT_TRUE(net::run(client.send({.url = server.url() + "/next"})).ok());
  EXPECT_EQ(arrived, 1);
}

TEST_F(Transport, AnswersSeveralRequestsOnAConnection) {
  const std::string answer = exchange("HEAD /a HTTP/1.1\r\n\r\nGET /b HTTP/1.1\r\n\r\n" + request("GET /c"));
  EXPECT_THAT(answer, testing::AllOf(testing::Not(HasSubstr(R"("a")")), HasSubstr(R"({"path":"b"}HTTP/1.1 200)"),
                                     EndsWith(R"({"path":"c"})")));
}

TEST_F(Transport, SlowClientsAreRefusedAndDelayNoOthers) {
  const Listener hasty("127.0.0.1:0", std::nullopt, handler(), {.header_time = 50ms, .body_time = 50ms});
  for (const std::string_view start : {"GET / HT", "POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\nhalf"}) {
    const Socket slow(hasty.url());
    slow.send(start);
    EXPECT_THAT(slow.receive(), StartsWith("HTTP/1.1 408"));
  }

  const Socket large(listener.url());
  large.send("POST / HTTP/1.1\r\nContent-Length: 1000000\r\nExpect: 100-continue\r\n\r\n");
  ASSERT_THAT(large.receive("\r\n\r\n"), StartsWith("HTTP/1.1 100"));
  const auto is_turned_away = [&] {
    const Socket other(listener.url());
    other.send("POST / HTTP/1.1\r\nContent-Length: 100000\r\nExpect: 100-continue\r\n\r\n");
    return other.receive("\r\n\r\n").starts_with("HTTP/1.1 429");
  };
  EXPECT_FALSE(is_turned_away()) << "a size that is only announced takes no room";
  large.send(std::string(999'999, 'a'));
  bool is_full = false;
  for (int tries = 0; tries < 10'000 && !is_full; ++tries) is_full = is_turned_away();
  EXPECT_TRUE(is_full);
  EXPECT_THAT(exchange("GET / HTTP/1.1\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n"),
              StartsWith("HTTP/1.1 200"));
  EXPECT_THAT(exchange(request("POST /api/apps/mine/sync", "{}")), StartsWith("HTTP/1.1 200"));

  const Listener small("127.0.0.1:0", std::nullopt, handler(), {.connections = 1});
  const Socket idle(small.url());
  const Socket next(small.url());
  next.send(request("GET /"));
  EXPECT_THAT(next.receive(), StartsWith("HTTP/1.1 200"));
  EXPECT_EQ(idle.receive(), "");
}

TEST_F(Transport, StreamsEndWithTheirCauseTheirClientOrTheLogin) {
  EXPECT_THAT(exchange(request("GET /api/apps/watch?name=early")), StartsWith("HTTP/1.1 404"));
  EXPECT_THAT(exchange(request("GET /api/apps/watch", "", "Accept: text/event-stream\r\n")),
              HasSubstr(R"(data: {"result":{"type":"ADDED"}})"
                        "\n\n"));
  EXPECT_THAT(exchange(request("GET /api/apps/watch?name=late")),
              HasSubstr(R"({"error":{"grpc_code":14,"http_code":503,"message":"gone"}})"));
  for (const std::string name : {"forever", "flood"}) {
    const int before = ended_streams;
    {
      const Socket leaver(listener.url());
      leaver.send(request("GET /api/apps/watch?name=" + name));
      leaver.receive("ADDED");
      EXPECT_THAT(exchange(request("GET /")), StartsWith("HTTP/1.1 200"));
    }
    net::run_until([&] { return ended_streams > before; });
  }
  EXPECT_LT(sent, 500) << "a client that does not read must hold its handler back";

  const Socket demoted(listener.url());
  demoted.send(request("GET /api/apps/watch?name=forever"));
  demoted.receive("ADDED");
  rights->forbidden = "talker";
  EXPECT_THAT(demoted.receive(), HasSubstr("not yours: talker"));
  rights->forbidden.clear();

  const Socket client(listener.url());
  client.send(request("GET /api/apps/watch?name=forever"));
  client.receive("ADDED");
  rights->current = false;
  EXPECT_THAT(client.receive(), HasSubstr("expired or was revoked"));
}

TEST_F(Transport, SpeaksGrpcWeb) {
  const std::string done = "\x80\0\0\0\x10grpc-status: 0\r\n"s;
  EXPECT_THAT(rpc("Get", "\x0a\x04mine"), EndsWith("\r\n\r\n\0\0\0\0\x06\x0a\x04mine"s + done));
  EXPECT_THAT(rpc("Get", "\x0a\x06theirs"), HasSubstr("Grpc-Status: 7\r\nGrpc-Message: not yours: theirs\r\n"));
  EXPECT_THAT(rpc("Get", "\x0a\x09short"), HasSubstr("Grpc-Status: 3\r\n"));
  EXPECT_THAT(rpc("Other", ""), HasSubstr("Grpc-Status: 12\r\n"));
  EXPECT_THAT(rpc("Watch",
                  "\x0a\x05"
                  "early"),
              HasSubstr("Grpc-Message: no such%0D%0Athing\r\n"));
  EXPECT_THAT(rpc("Watch", ""), EndsWith("\r\n\r\n\0\0\0\0\x07\x0a\x05"s + "ADDED" + done));
}

TEST_F(Transport, SpeaksTlsAndTakesUpANewCertificate) {
  const net::KeyPair first = net::make_certificate("a", "a");
  const net::KeyPair second = net::make_certificate("b", "b");
  Listener secure("localhost:0", first, handler());
  const auto get = [&](const net::KeyPair& trusted) {
    net::HttpClient client({.authority = trusted.certificate});
    return net::run(client.send({.url = secure.url() + "/api/openapi.json"}));
  };
  const Value description = parse_json(get(first).body);
  EXPECT_EQ(description["paths"]["/api/apps/{name}/sync"]["post"]["requestBody"]["content"]["application/json"]
                       ["schema"]["$ref"],
            "#/components/schemas/application.ApplicationSyncRequest");
  EXPECT_EQ(description["components"]["schemas"]["application.ApplicationSyncRequest"]["properties"]["prune"]["type"],
            "boolean");
  EXPECT_THROW(secure.set_certificate({first.certificate, second.key}), std::exception);
  secure.set_certificate(second);
  EXPECT_EQ(get(second).status, 200);

  const Listener again("127.0.0.1:0", first, handler());
  const Socket plain(again.url());
  plain.send(request("GET /"));
  EXPECT_THAT(plain.receive(), HasSubstr("this server speaks HTTPS"));
  EXPECT_THAT([&] { const Listener taken(again.url().substr(8), std::nullopt, handler()); },
              testing::ThrowsMessage<std::exception>(HasSubstr("already in use")));
}

TEST(Protobuf, KeepsWhatAZeroValueMeans) {
  const MessageType& type = message_type("Application");
  const Value application = parse_json(R"({
    "metadata": {"name": "a", "creationTimestamp": "2026-01-02T03:04:05Z", "labels": {"empty": "", "tier": "web"}},
    "spec": {"project": "default", "revisionHistoryLimit": 0,
             "ignoreDifferences": [{"kind": "Pod", "jsonPointers": ["/a"]}],
             "sources": [{"repoURL": "r", "directory": {"jsonnet": {"libs": ["vendor"]}}}],
             "syncPolicy": {"automated": {"enabled": false}, "retry": {"limit": -1}},
             "source": {"repoURL": "r", "directory": {},
                        "helm": {"valuesObject": {"a": [1, null]}},
                        "kustomize": {"replicas": [{"name": "n", "count": 0}, {"name": "m", "count": "2"}],
                                      "patches": [{"patch": "p", "target": {"kind": "Pod", "name": "x"}}]},
                        "plugin": {"env": [{"name": "E", "value": ""}],
                                   "parameters": [{"name": "p", "array": []}, {"name": "q", "string": ""}]}}}})");
  EXPECT_EQ(to_json(from_protobuf(to_protobuf(application, type), type)), to_json(application));
  // Go sends each field that is not a pointer.
  const Value padded = parse_json(
      R"({"metadata": {"name": "a", "uid": ""}, "status": {"sync": {"status": "", "comparedTo": {"source": {"repoURL": ""}}}}})");
  EXPECT_EQ(to_json(from_protobuf(to_protobuf(padded, type), type)), R"({"metadata":{"name":"a"}})");

  const Message list = Message::list(parse_json(R"({"metadata":{"resourceVersion":"7"}})"), {application, application});
  EXPECT_EQ(from_protobuf(*list.protobuf("ApplicationList"), message_type("ApplicationList")),
            parse_json(*list.body()));
  EXPECT_EQ(*Message::list({}, {}).body(), R"({"items":[]})");
}

}  // namespace
}  // namespace drover::server
