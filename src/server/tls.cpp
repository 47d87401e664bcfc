#include "server/tls.hpp"

#include "base/files.hpp"
#include "base/text.hpp"
#include "hub/log.hpp"
#include "object/secret.hpp"
#include "value/diagnostic.hpp"

namespace drover::server {
namespace {

constexpr std::string_view generated_secret = "drover-server-tls";

net::KeyPair pair_in(const Value& secret) {
  return {secret_field(secret, "tls.crt"), secret_field(secret, "tls.key")};
}

bool lasts(const net::KeyPair& pair, std::chrono::days days) {
  return net::expiry_of(pair.certificate).value_or(Time()) > current_time() + days;
}

net::Task<net::KeyPair> generated(kube::Client& hub, std::string ns) {
  const std::string path = kube::secrets().path(ns, generated_secret);
  Value secret = co_await hub.find(path);
  if (lasts(pair_in(secret), std::chrono::days(30))) co_return pair_in(secret);

  std::vector<std::string> hosts;
  for (const std::string_view service : {"drover", "argocd-server"}) {
    hosts.insert(hosts.end(),
                 {std::string(service), fmt::format("{}.{}", service, ns), fmt::format("{}.{}.svc", service, ns)});
  }
  const net::KeyPair made = net::make_certificate("drover", "drover", hosts);
  const bool is_new = secret.is_null();
  if (is_new)
    secret = Value::map({{"metadata", Value::map({{"name", generated_secret}})}, {"type", "kubernetes.io/tls"}});
  secret.set("data", Value::map({{"tls.crt", to_base64(made.certificate)}, {"tls.key", to_base64(made.key)}}));
  try {
    co_await (is_new ? hub.create(kube::secrets().path(ns), secret) : hub.replace(path, secret));
    hub::log_event("generated a TLS certificate, in the Secret {}", generated_secret);
    co_return made;
  } catch (const kube::Fenced&) {
    co_return made;
  } catch (const kube::ApiError& error) {
    if (!error.conflict()) throw;
  }
  co_return pair_in(co_await hub.get(path));
}

}  // namespace

net::Task<net::KeyPair> find_certificate(const TlsOptions& options, kube::Client& hub, std::string hub_namespace) {
  if (options.certificate_file.empty() != options.key_file.empty())
    throw Error({}, "--tls-cert and --tls-key go together");
  if (!options.key_file.empty())
    co_return net::KeyPair{read_file(options.certificate_file), read_file(options.key_file)};

  const net::KeyPair given = pair_in(co_await hub.find(kube::secrets().path(hub_namespace, "argocd-server-tls")));
  if (!given.certificate.empty()) co_return given;
  // Argo CD generated this one, and nobody renews it now.
  const net::KeyPair inherited = pair_in(co_await hub.find(kube::secrets().path(hub_namespace, "argocd-secret")));
  if (lasts(inherited, std::chrono::days(1))) co_return inherited;
  co_return co_await generated(hub, hub_namespace);
}

}  // namespace drover::server
