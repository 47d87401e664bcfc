#include "access/authority.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/remote/transport.hpp"
#include "cli/workspace.hpp"
#include "kube/kubeconfig.hpp"
#include "server/api.hpp"
#include "server/login/routes.hpp"
#include "server/routes.hpp"
#include "sync/hub_reader.hpp"

namespace drover::cli::remote {
namespace {

using enum fleet::HubKind;

/// What must be loaded to answer a request.
struct Needs {
  std::vector<fleet::HubKind> kinds;  ///< none means all
  bool renders = false;
  bool accounts = false;
};

/// A kind that is not loaded looks empty, so only what is known to need less gets less.
Needs needs_of(const server::HttpRequest& request) {
  std::string_view path = std::string_view(request.target).substr(0, request.target.find('?'));
  path.remove_prefix(path.starts_with("/api/v1/stream/") ? path.find("stream/") + 7 : path.find("v1/") + 3);
  const std::vector<std::string_view> parts = split(path, '/');
  const std::string_view collection = parts.front();
  if (collection == "account" || collection == "session" || (parts.size() > 4 && parts[4] == "token")) {
    return {.kinds = {AppProject, ConfigMap}, .accounts = true};
  }
  if (request.method == "GET" && parts.size() <= 2) {
    if (collection == "applications") return {{Application}};
    if (collection == "applicationsets") return {{ApplicationSet}};
    if (collection == "projects") return {{AppProject}};
    if (collection == "repositories") return {{Secret, ConfigMap}};
  }
  if (collection == "applicationsets") return {.renders = true};
  return {.kinds = {Application, ApplicationSet, AppProject, ManagedCluster, ManagedClusterSet, Secret, ConfigMap},
          .renders = true};
}

class Collector : public server::Responder {
 public:
  explicit Collector(Transport::Receiver receive) : receive_(std::move(receive)) {}

  void answer(int status, server::Headers, server::Bytes body) override {
    response = {.status = status, .body = body ? *body : ""};
  }
  void open(server::Headers) override { response.status = 200; }
  net::Task<> send(server::Bytes piece) override {
    receive_(*piece);
    co_return;
  }

  net::Response response;

 private:
  Transport::Receiver receive_;
};

net::Task<access::Caller> own_user(const server::HttpRequest&) {
  co_return access::Caller::unrestricted(environment("USER").empty() ? "kubeconfig" : environment("USER"));
}

hub::MirrorOptions mirror_options(const CommonOptions& common) {
  try {
    return {.hub = kube::Kubeconfig::load(common.kubeconfig).connection(common.context),
            .hub_namespace = common.hub_namespace,
            .repositories = repository_options(common, false),
            .rendering = renderer_options(common, "")};
  } catch (Error& error) {
    if (error.diagnostic.hint.empty())
      error.diagnostic.hint = "without `drover login`, the commands work through the hub's kubeconfig";
    throw;
  }
}

class HubTransport : public Transport {
 public:
  explicit HubTransport(const CommonOptions& common) : mirror_(mirror_options(common)), api_(routes(), own_user) {
    api_.audits = false;
  }

  net::Task<net::Response> send(server::HttpRequest request, Receiver receive) override {
    const Needs needs = needs_of(request);
    if (needs.renders && !secret_) secret_ = co_await sync::read_random_key(mirror_.client);
    co_await mirror_.load(secret_.value_or(""), needs.kinds);
    if (needs.accounts) co_await authority_.load();
    Collector collector(std::move(receive));
    co_await api_.serve(std::move(request), collector);
    co_return std::move(collector.response);
  }

 private:
  server::Routes routes() {
    server::Routes all = server::hub_routes(mirror_);
    server::append(all, server::account_routes(authority_));
    server::append(all, server::settings_routes(authority_));
    server::append(all, server::session_routes(authority_));
    return all;
  }

  hub::Mirror mirror_;
  access::Authority authority_{mirror_};
  server::Api api_;
  std::optional<std::string> secret_;
};

}  // namespace

std::unique_ptr<Transport> hub_transport(const CommonOptions& common) {
  return std::make_unique<HubTransport>(common);
}

}  // namespace drover::cli::remote
