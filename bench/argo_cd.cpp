#include "argo_cd.hpp"

#include <algorithm>
#include <memory>

#include <fmt/format.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "hub/installer.hpp"
#include "kube/kubeconfig.hpp"
#include "value/yaml.hpp"

namespace drover {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// Argo CD's own manifests spare it these kinds and these changes too.
constexpr std::string_view settings = R"(
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm, labels: {app.kubernetes.io/part-of: argocd}}
data:
  resource.exclusions: |
    - {apiGroups: ["", discovery.k8s.io, coordination.k8s.io], kinds: [Endpoints, EndpointSlice, Lease]}
    - {apiGroups: [authentication.k8s.io, authorization.k8s.io], kinds: ["*"]}
    - {apiGroups: [certificates.k8s.io], kinds: [CertificateSigningRequest]}
  resource.customizations.ignoreResourceUpdates.all: "jsonPointers: [/status]"
  resource.customizations.ignoreResourceUpdates.apps_ReplicaSet: "jsonPointers: [/metadata/annotations]"
)";

constexpr std::string_view secret = R"(
apiVersion: v1
kind: Secret
metadata: {name: argocd-secret, labels: {app.kubernetes.io/part-of: argocd}}
stringData: {server.secretkey: "$KEY"}
)";

constexpr std::string_view default_project = R"(
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: default}
spec:
  sourceRepos: ["*"]
  destinations: [{server: "*", namespace: "*"}]
  clusterResourceWhitelist: [{group: "*", kind: "*"}]
)";

void require_loopback_only() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) throw_errno("cannot list the network interfaces");
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> all(first, freeifaddrs);
  for (const ifaddrs* one = first; one != nullptr; one = one->ifa_next) {
    if ((one->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP) continue;
    throw std::runtime_error(fmt::format("Argo CD would listen on {}: run under bench/loopback-only", one->ifa_name));
  }
}

sockaddr_in loopback(int port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

int free_port() {
  const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address = loopback(0);
  socklen_t size = sizeof(address);
  auto* const any = reinterpret_cast<sockaddr*>(&address);
  if (!probe || bind(probe.get(), any, size) != 0 || getsockname(probe.get(), any, &size) != 0)
    throw_errno("no port is free");
  return ntohs(address.sin_port);
}

bool answers(int port) {
  const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address = loopback(port);
  return probe && connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0;
}

void create_unless_present(kube::Client& hub, const std::string& collection, std::string_view manifest) {
  try {
    net::run(hub.create(collection, parse_yaml(*Source::make("", std::string(manifest)))));
  } catch (const kube::ApiError& error) {
    if (!error.conflict()) throw;
  }
}

}  // namespace

ArgoCd::ArgoCd(const sandbox::Sandbox& sandbox, Options options)
    : kubeconfig_(sandbox.kubeconfig()), options_(std::move(options)) {
  require_loopback_only();
  for (const char* folder : {"bin", "plugins"}) fs::create_directory(home_.path() / folder);
  // Its image has a script of this name, which it runs for each render. For an unsigned commit that prints nothing.
  fs::create_symlink("/bin/true", home_.path() / "bin/git-verify-wrapper.sh");
  if (!options_.crds.empty()) {
    const bool is_kustomization = fs::exists(options_.crds / "kustomization.yaml");
    const Completed done = run_command({.arguments = {"kubectl", "apply", "--server-side", "--force-conflicts",
                                                      is_kustomization ? "--kustomize" : "--filename", options_.crds},
                                        .environment = {{"KUBECONFIG", kubeconfig_}, {"HOME", home_.path()}}});
    if (done.status != 0) throw std::runtime_error(done.errors);
  }
  kube::Client hub(kube::Kubeconfig::load(kubeconfig_).connection("hub"));
  kube::Discovery discovery(hub);
  net::run(hub::install_missing(hub, discovery, options_.ns));
  create_unless_present(hub, kube::config_maps().path(options_.ns), settings);
  create_unless_present(hub, kube::secrets().path(options_.ns), replace_all(secret, "$KEY", to_hex(random_bytes(32))));
  create_unless_present(hub, fmt::format("/apis/argoproj.io/v1alpha1/namespaces/{}/appprojects", options_.ns),
                        default_project);
}

void ArgoCd::start() {
  const int redis_port = free_port();
  const std::string redis = fmt::format("--redis=127.0.0.1:{}", redis_port);
  launch("redis", {"redis-server", "--bind", "127.0.0.1", "--port", std::to_string(redis_port), "--save", "",
                   "--loglevel", "warning"});
  await_port(redis_port);

  const int repo_port = free_port();
  const std::string repo = fmt::format("127.0.0.1:{}", repo_port);
  const std::string program = fs::absolute(options_.program);
  const std::string quiet = "--loglevel=warn";
  launch("repo-server", {program, quiet, redis, "--address=127.0.0.1", fmt::format("--port={}", repo_port),
                         "--metrics-address=127.0.0.1", "--metrics-port=0", "--disable-tls",
                         "--client-ca-path=", "--parallelismlimit=0"});
  await_port(repo_port);

  // The processors are those that its high availability guide gives for 1,000 applications.
  const std::string ns = "--namespace=" + options_.ns;
  launch("application-controller",
         {program, quiet, redis, ns, "--repo-server=" + repo, "--repo-server-plaintext", "--metrics-port=0",
          "--status-processors=50", "--operation-processors=25", "--kubectl-parallelism-limit=0",
          "--wq-bucket-size=100000", "--wq-bucket-qps=100000", "--repo-server-timeout-seconds=300"});
  if (!options_.application_sets) return;
  launch("applicationset-controller",
         {program, quiet, ns, "--argocd-repo-server=" + repo, "--repo-server-plaintext", "--metrics-addr=127.0.0.1:0",
          "--probe-addr=127.0.0.1:0", "--webhook-addr=127.0.0.1:0", "--concurrent-application-updates=50"});
}

void ArgoCd::launch(const std::string& name, std::vector<std::string> arguments) {
  const fs::path& home = home_.path();
  const Command command{.arguments = std::move(arguments),
                        .environment = {{"ARGOCD_BINARY_NAME", "argocd-" + name},
                                        {"ARGOCD_K8S_CLIENT_QPS", "5000"},
                                        {"ARGOCD_K8S_CLIENT_BURST", "10000"},
                                        {"ARGOCD_FAKE_IN_CLUSTER", "true"},  // `in-cluster` is the kubeconfig's hub
                                        {"ARGOCD_GPG_ENABLED", "false"},
                                        {"ARGOCD_ASK_PASS_SOCK", home / "ask-pass.sock"},
                                        {"ARGOCD_PLUGINSOCKFILEPATH", home / "plugins"},
                                        {"KUBECONFIG", kubeconfig_},
                                        {"HOME", home},
                                        {"PATH", fmt::format("{}/bin:{}", home.string(), environment("PATH"))},
                                        {"TMPDIR", home}},
                        .folder = home};
  parts_.emplace_back(name, command, home / (name + ".log"));
}

void ArgoCd::await_port(int port) {
  for (const net::Instant deadline = net::now() + 2min; !answers(port); net::run(net::pause(20ms))) {
    require_running();
    if (net::now() > deadline) throw std::runtime_error("Argo CD did not start:\n" + log());
  }
}

std::vector<pid_t> ArgoCd::process_ids() const {
  std::vector<pid_t> ids;
  ids.reserve(parts_.size());
  for (const Part& part : parts_) ids.push_back(part.process.id());
  return ids;
}

void ArgoCd::require_running() {
  for (Part& part : parts_) {
    if (part.process.wait({})) throw std::runtime_error(fmt::format("Argo CD's {} has ended:\n{}", part.name, log()));
  }
}

std::string ArgoCd::log() const {
  constexpr size_t shown = 3000;
  std::string all;
  for (const Part& part : parts_) {
    const std::string text = read_file(home_.path() / (part.name + ".log"));
    all += fmt::format("{}:\n{}", part.name, text.substr(text.size() - std::min(text.size(), shown)));
  }
  return all;
}

}  // namespace drover
