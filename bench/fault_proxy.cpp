#include "fault_proxy.hpp"

#include <csignal>
#include <future>
#include <list>
#include <random>

#include <fmt/format.h>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "net/coordination.hpp"
#include "simulator/http2.hpp"
#include "value/json.hpp"

namespace drover {
namespace {

using simulator::Stream;

Value status_of(int code, std::string_view message) {
  return Value::map({{"apiVersion", "v1"}, {"code", code}, {"kind", "Status"}, {"message", message}});
}

void answer(Stream& stream, int code, std::string_view body) {
  stream.begin(code);
  stream.send(body, true);
}

}  // namespace

class FaultProxy::Relay {
 public:
  Relay(kube::Connection server, unsigned seed) : server_(std::move(server)), random_(seed) {}

  kube::Connection connection() const {
    return {.name = server_.name,
            .server = fmt::format("https://127.0.0.1:{}", listener_.port()),
            .transport = {.authority = certificate_.certificate},
            .token = token};
  }

  void set(Fault fault) {
    const Fault earlier = std::exchange(fault_, fault);
    if (earlier != Fault::BlackHole && fault != Fault::Down) return;
    for (Exchange* exchange : std::exchange(open_, {})) exchange->stream.reset();
  }

  void expire_watches() {
    const Value event = Value::map({{"object", status_of(410, "too old resource version")}, {"type", "ERROR"}});
    for (Exchange* exchange : open_) {
      if (!exchange->is_watch) continue;
      exchange->pass_on(to_json(event) + "\n", true);
      ++strikes;
    }
  }

  std::string token = to_hex(random_bytes(16));
  std::string refused_text;
  size_t strikes = 0;
  bool is_running = true;

 private:
  /// Its stream keeps it, so a client that leaves cancels the request to the server.
  struct Exchange {
    Exchange(Relay& owner, Stream& client, bool watches) : relay(owner), stream(client), is_watch(watches) {
      relay.open_.push_back(this);
    }
    Exchange(const Exchange&) = delete;
    Exchange& operator=(const Exchange&) = delete;
    ~Exchange() { relay.open_.remove(this); }

    void pass_on(std::string_view lines, bool is_last) {
      if (!std::exchange(has_begun, true)) stream.begin(200);
      stream.send(lines, is_last);
    }

    Relay& relay;
    Stream& stream;
    bool is_watch;
    bool has_begun = false;
    std::string partial_line;
    net::Scope task;
  };

  bool strikes_one_in(unsigned count, Fault fault) {
    if (fault_ != fault || random_() % count != 0) return false;
    ++strikes;
    return true;
  }

  void take(const simulator::Request& request, const std::shared_ptr<Stream>& stream) {
    const auto refuse = [&](int code, std::string_view why) { answer(*stream, code, to_json(status_of(code, why))); };
    const auto exchange = std::make_shared<Exchange>(*this, *stream, contains(request.target, "watch=true"));
    if (strikes_one_in(1, Fault::BlackHole)) return void(stream->keeps = exchange);
    if (strikes_one_in(1, Fault::Down)) return stream->reset();
    if (strikes_one_in(2, Fault::Throttling)) return refuse(429, "too many requests, please try again later");
    if (strikes_one_in(3, Fault::ServerErrors)) return refuse(500, "etcdserver: leader changed");
    if (!refused_text.empty() && contains(request.body, refused_text)) {
      ++strikes;
      return refuse(500, "failed calling webhook");
    }
    if (request.authorization != "Bearer " + token) {
      ++strikes;
      return refuse(401, "Unauthorized");
    }
    stream->keeps = exchange;
    exchange->task.spawn(forward(request, *exchange));
  }

  net::Task<> forward(simulator::Request request, Exchange& exchange) {
    const bool is_write = request.method != "GET" && !contains(request.target, "dryRun");
    net::Request onward{.method = request.method,
                        .url = server_.server + request.target,
                        .headers = {{"Accept", request.accept},
                                    {"Authorization", "Bearer " + server_.token},
                                    {"Content-Type", request.content_type}},
                        .body = std::move(request.body),
                        .timeout = std::chrono::hours(1)};
    if (exchange.is_watch) {
      onward.on_data = [&](std::string_view data) {
        const size_t whole = exchange.partial_line.append(data).rfind('\n') + 1;
        if (fault_ != Fault::BlackHole) exchange.pass_on(exchange.partial_line.substr(0, whole), false);
        exchange.partial_line.erase(0, whole);
      };
    }
    std::optional<net::Response> response;
    try {
      response = co_await http_.send(std::move(onward));
    } catch (const net::NetworkError&) {
      response.reset();
    }
    if (strikes_one_in(1, Fault::BlackHole)) co_return;
    if (response && response->ok() && is_write && strikes_one_in(2, Fault::LostAnswers)) {
      response = {.status = 504, .body = to_json(status_of(504, "the request did not complete in time"))};
      if (random_() % 2 == 0) response.reset();
    }
    if (!response) co_return exchange.stream.reset();
    exchange.has_begun ? exchange.pass_on("", true) : answer(exchange.stream, response->status, response->body);
    exchange.has_begun = true;
  }

  kube::Connection server_;
  std::mt19937 random_;
  Fault fault_ = Fault::None;
  net::KeyPair certificate_ = net::make_certificate("proxy", "drover");
  net::HttpClient http_{server_.transport};
  std::list<Exchange*> open_;
  simulator::Http2Server listener_{certificate_, std::bind_front(&Relay::take, this)};
};

FaultProxy::FaultProxy(kube::Connection server, unsigned seed) {
  std::promise<void> started;
  std::future<void> has_started = started.get_future();
  thread_ = std::jthread([&, started = std::move(started)]() mutable {
    // OpenSSL raises it when a client has been killed.
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
    Relay relay(std::move(server), seed);
    relay_ = &relay;
    post_ = net::mailbox();
    started.set_value();
    net::run_until([&] { return !relay.is_running; });
  });
  has_started.get();
}

FaultProxy::~FaultProxy() {
  post_([relay = relay_] { relay->is_running = false; });
}

void FaultProxy::ask(const std::function<void(Relay&)>& action) const {
  const auto done = std::make_shared<std::promise<void>>();
  const std::future<void> is_done = done->get_future();
  post_([&, done] {
    action(*relay_);
    done->set_value();
  });
  is_done.wait();
}

kube::Connection FaultProxy::connection() const {
  kube::Connection connection;
  ask([&](Relay& relay) { connection = relay.connection(); });
  return connection;
}

void FaultProxy::write_kubeconfig(const std::filesystem::path& file) const {
  const kube::Connection through = connection();
  write_file(file.string() + ".token", through.token);
  write_file(file, fmt::format(R"(current-context: {0}
contexts: [{{name: {0}, context: {{cluster: {0}, user: {0}}}}}]
clusters: [{{name: {0}, cluster: {{server: "{1}", certificate-authority-data: {2}}}}}]
users: [{{name: {0}, user: {{tokenFile: "{3}.token"}}}}]
)",
                               through.name, through.server, to_base64(through.transport.authority), file.string()));
}

void FaultProxy::set(Fault fault) {
  ask([&](Relay& relay) { relay.set(fault); });
}

void FaultProxy::refuse_writes_of(const std::string& text) {
  ask([&](Relay& relay) { relay.refused_text = text; });
}

void FaultProxy::expire_watches() {
  ask(&Relay::expire_watches);
}

void FaultProxy::expire_token() {
  ask([](Relay& relay) { relay.token = to_hex(random_bytes(16)); });
}

size_t FaultProxy::strikes() const {
  size_t count = 0;
  ask([&](Relay& relay) { count = relay.strikes; });
  return count;
}

}  // namespace drover
