#include "server/server.hpp"

#include "hub/argo_presence.hpp"
#include "hub/installer.hpp"
#include "hub/log.hpp"
#include "hub/observer.hpp"
#include "server/api.hpp"
#include "server/console/routes.hpp"
#include "server/listener.hpp"
#include "server/login/credentials.hpp"
#include "server/login/routes.hpp"
#include "server/metrics.hpp"
#include "server/openapi.hpp"
#include "server/read_only.hpp"
#include "server/routes.hpp"
#include "server/webhooks.hpp"

namespace drover::server {
namespace {

using namespace std::chrono_literals;

net::Task<access::Caller> nobody(const HttpRequest&) {
  co_return access::Caller();
}

net::Task<Message> probe(bool passes) {
  if (!passes)
    throw Failure(Code::Unavailable,
                  "it is still starting, waits for Argo CD to stop, or cannot follow the hub's objects");
  co_return Message::document("text/plain", std::make_shared<const std::string>("ok\n"));
}

class Server {
 public:
  explicit Server(ServerOptions options) : options_(std::move(options)), mirror_(options_.mirror) {}

  net::Task<> run() {
    if (options_.plaintext && !options_.tls.certificate_file.empty())
      throw Error({}, "--plaintext takes no --tls-cert");
    // First, so that the probes have an answer while a large hub loads.
    if (!options_.metrics_listen.empty()) listen_for_metrics();
    if (options_.read_only) co_return co_await observe();
    co_await hub::await_end_of_argo(mirror_.client, mirror_.discovery, mirror_.ns());
    co_await hub::install_and_load(mirror_);
    if (options_.listen != "none") co_await listen();
    has_started_ = true;
    co_await hub::run_unless_argo_returns(mirror_,
                                          [this] { return hub::run_controller(mirror_, options_.controller); });
  }

 private:
  net::Task<> observe() {
    hub::Observer& observer = observer_.emplace(mirror_, options_.mirror.rendering, options_.controller.ocm_placement);
    metrics_.findings = [&observer] { return observer.findings(); };
    co_await hub::load_as_it_is(mirror_);
    if (options_.listen != "none") co_await listen();
    has_started_ = true;
    co_await observer.run();
  }

  Routes probes() {
    return {{.http = "GET /healthz",
             .summary = "Whether the process works",
             .guard = Guard::anyone(),
             .handle = [](Call&) { return probe(true); }},
            {.http = "GET /readyz",
             .summary = "Whether its view of the hub is current",
             .guard = Guard::anyone(),
             .handle = [this](Call&) { return probe(has_started_ && mirror_.store.is_current()); }}};
  }

  void listen_for_metrics() {
    Routes routes = probes();
    routes.push_back(metrics_.route(Guard::anyone()));
    metrics_api_.emplace(std::move(routes), nobody);
    metrics_listener_.emplace(options_.metrics_listen, std::nullopt, std::bind_front(&Api::serve, &*metrics_api_),
                              Limits{.body_bytes = 1, .connections = 64});
    hub::log_event("metrics are at {}/metrics", metrics_listener_->url());
  }

  net::Task<> listen() {
    co_await (options_.read_only ? authority_.load() : authority_.serve());
    Routes routes = hub_routes(mirror_);
    for (const auto area : {session_routes, account_routes}) append(routes, area(authority_));
    append(routes, settings_routes(authority_, options_.read_only));
    append(routes, webhook_routes(mirror_, authority_.secrets()));
    append(routes, probes());
    routes.push_back(metrics_.route(Guard::all_of([](const Value&) {
      return std::vector<Permission>{
          {"applications", "get", "*/*"}, {"applicationsets", "get", "*/*"}, {"clusters", "get", "*"}};
    })));
    routes.push_back(openapi_route(routes));
    append(routes, console_routes());
    if (options_.read_only) refuse_changes(routes);
    api_.emplace(std::move(routes), [this](const HttpRequest& request) { return identify(authority_, request); });

    std::optional<net::KeyPair> certificate;
    if (!options_.plaintext) certificate = co_await find_certificate(options_.tls, mirror_.client, mirror_.ns());
    listener_.emplace(options_.listen, certificate, std::bind_front(&Api::serve, &*api_));
    // One that could not be stored would be made anew each time.
    if (certificate && !options_.read_only) background_.spawn(follow_certificate(*certificate));
    hub::log_event("listening at {}", listener_->url());
  }

  net::Task<> follow_certificate(net::KeyPair current) {
    for (;;) {
      co_await net::pause(1min);
      try {
        const net::KeyPair found = co_await find_certificate(options_.tls, mirror_.client, mirror_.ns());
        if (found == current) continue;
        listener_->set_certificate(found);
        current = found;
        hub::log_event("took up a new TLS certificate");
      } catch (const std::exception& error) {
        hub::log_problem("the TLS certificate stays as it is: {}", error.what());
      }
    }
  }

  ServerOptions options_;
  hub::Mirror mirror_;
  std::optional<hub::Observer> observer_;
  access::Authority authority_{mirror_};
  bool has_started_ = false;
  Metrics metrics_{mirror_};
  std::optional<Api> metrics_api_;
  std::optional<Api> api_;
  std::optional<Listener> metrics_listener_;
  std::optional<Listener> listener_;
  net::Scope background_;
};

}  // namespace

net::Task<> run_server(ServerOptions options) {
  co_await Server(std::move(options)).run();
}

}  // namespace drover::server
