#include "sandbox/sandbox.hpp"

#include <algorithm>
#include <numeric>

#include <netinet/in.h>
#include <sys/socket.h>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "kube/client.hpp"
#include "kube/kubeconfig.hpp"
#include "net/certificate.hpp"
#include "sandbox/daemon.hpp"
#include "sandbox/node_simulator.hpp"
#include "sandbox/profile.hpp"
#include "value/json.hpp"
#include "value/yaml.hpp"

namespace drover::sandbox {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr std::string_view audit_policy = R"(apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: Metadata, users: [admin, drover]}
- {level: Metadata, userGroups: ["system:serviceaccounts"]}
)";

fs::path find_program(std::string_view name) {
  const std::string folders = environment("PATH") + ":" + (cache_folder() / "tools/bin").string();
  for (const fs::path folder : split(folders, ':')) {
    if (std::error_code unreadable; fs::is_regular_file(folder / name, unreadable)) return fs::absolute(folder / name);
  }
  throw Error(Diagnostic{.message = fmt::format("{} is not on PATH", name),
                         .hint = "conda-forge has it: install kubernetes-server and etcd, or run scripts/demo once"});
}

/// Below the range that the kernel hands to outgoing connections, so that a stopped server finds its port again.
class Ports {
 public:
  int take() {
    for (;;) {
      const int port = 12000 + static_cast<int>(std::hash<std::string>()(random_bytes(8)) % 20000);
      const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
      const Descriptor& held = taken_.emplace_back(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
      if (bind(held.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0) return port;
      if (errno != EADDRINUSE) throw_errno("cannot listen on loopback");
    }
  }

 private:
  std::vector<Descriptor> taken_;
};

void add_context(Value& config, const std::string& name, const Value& cluster, const std::string& token) {
  config.edit("clusters").push_back(Value::map({{"name", name}, {"cluster", cluster}}));
  config.edit("users").push_back(Value::map({{"name", name}, {"user", Value::map({{"token", token}})}}));
  config.edit("contexts")
      .push_back(Value::map({{"name", name}, {"context", Value::map({{"cluster", name}, {"user", name}})}}));
}

Value empty_kubeconfig(const std::string& current) {
  return Value::map({{"apiVersion", "v1"}, {"kind", "Config"}, {"current-context", current}});
}

Value cluster_secret(const std::string& name, const std::string& server, const Value& authority,
                     const std::string& token) {
  const Value config = Value::map({{"bearerToken", token}, {"tlsClientConfig", Value::map({{"caData", authority}})}});
  const Value labels = Value::map({{"argocd.argoproj.io/secret-type", "cluster"}});
  return Value::map({{"apiVersion", "v1"},
                     {"kind", "Secret"},
                     {"metadata", Value::map({{"name", name}, {"labels", labels}})},
                     {"stringData", Value::map({{"name", name}, {"server", server}, {"config", to_json(config)}})}});
}

Daemon api_server(const fs::path& run, const std::string& cluster) {
  return Daemon(run / (cluster + "-apiserver"));
}

Daemon controller_manager(const fs::path& run, const std::string& cluster) {
  return Daemon(run / (cluster + "-controller-manager"));
}

std::vector<std::string> api_server_command(const std::string& name, int port, const std::string& etcd) {
  return {find_program("kube-apiserver"),
          "--etcd-servers=" + etcd,
          "--etcd-prefix=/" + name,
          "--bind-address=127.0.0.1",
          "--advertise-address=127.0.0.1",
          "--endpoint-reconciler-type=none",
          fmt::format("--secure-port={}", port),
          "--tls-cert-file=server.crt",
          "--tls-private-key-file=server.key",
          "--client-ca-file=admin.crt",
          "--token-auth-file=" + name + "-tokens.csv",
          "--authorization-mode=RBAC",
          "--service-account-issuer=https://kubernetes.default.svc",
          "--service-account-key-file=" + name + "-accounts.key",
          "--service-account-signing-key-file=" + name + "-accounts.key",
          "--service-cluster-ip-range=10.96.0.0/16",
          "--allow-privileged=true",
          "--disable-admission-plugins=TaintNodesByCondition",
          "--audit-policy-file=audit-policy.yaml",
          "--audit-log-path=" + name + "-audit.log",
          "--audit-log-maxsize=200",
          "--audit-log-maxbackup=1"};
}

std::vector<std::string> controller_manager_command(const std::string& name) {
  return {find_program("kube-controller-manager"),
          "--kubeconfig=" + name + "-system.kubeconfig",
          "--secure-port=0",
          "--leader-elect=false",
          "--controllers=*,-node-lifecycle-controller",  // simulated nodes send no heartbeats
          "--service-account-private-key-file=" + name + "-accounts.key",
          "--root-ca-file=server.crt",
          "--kube-api-qps=500",
          "--kube-api-burst=1000"};
}

/// Asks until `path` is served. Servers that are starting give no other sign.
net::Task<> await_served(kube::Client& client, std::string path, std::vector<Daemon> needed) {
  const net::Instant deadline = net::now() + 5min;
  for (net::Backoff backoff(50ms, 200ms);; co_await net::pause(backoff.next())) {
    for (const Daemon& daemon : needed) {
      if (!daemon.running()) throw Error({}, "a server ended as it started: see {}", daemon.log().string());
    }
    try {
      co_await client.get(path);
      co_return;
    } catch (const std::exception& error) {
      if (net::now() > deadline) throw Error({}, "{} did not start: {}", client.connection().name, error.what());
    }
  }
}

}  // namespace

Sandbox::Sandbox(const fs::path& folder) : folder_(fs::absolute(folder)), run_(folder_ / "run") {}

void Sandbox::require_own_folder() const {
  if (!fs::exists(run_ / "etcd.command")) throw Error({}, "{} holds no sandbox", folder_.string());
}

void Sandbox::configure(int clusters, const fs::path& drover) const {
  for (const std::string_view name : {"etcd", "kube-apiserver", "kube-controller-manager"}) find_program(name);
  Ports ports;
  const std::string etcd = fmt::format("http://127.0.0.1:{}", ports.take());
  const std::string peer = fmt::format("http://127.0.0.1:{}", ports.take());
  Daemon(run_ / "etcd")
      .define({find_program("etcd"), "--data-dir=etcd", "--unsafe-no-fsync", "--listen-client-urls=" + etcd,
               "--advertise-client-urls=" + etcd, "--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer,
               "--initial-cluster=default=" + peer});
  Daemon(run_ / "node-simulator").define({drover, "sandbox", "simulate", "--dir", folder_});

  const net::KeyPair server = net::make_certificate("sandbox", "drover");
  const net::KeyPair admin = net::make_certificate("admin", "system:masters");
  write_file(run_ / "server.crt", server.certificate);
  write_file(run_ / "server.key", server.key);
  write_file(run_ / "admin.crt", admin.certificate);
  write_file(run_ / "admin.key", admin.key);
  write_file(run_ / "audit-policy.yaml", audit_policy);

  const Value authority = to_base64(server.certificate);
  Value config = empty_kubeconfig("hub");
  std::vector<Value> managed;
  std::vector<Value> secrets;
  for (int number = 0; number <= clusters; ++number) {
    const Profile profile = Profile::of(number);
    const std::string& name = profile.name;
    const int port = ports.take();
    const std::string url = fmt::format("https://127.0.0.1:{}", port);
    const Value cluster = Value::map({{"server", url}, {"certificate-authority-data", authority}});

    std::string tokens;
    const auto add_user = [&](std::string_view user) {
      std::string token = to_hex(random_bytes(16));
      tokens += fmt::format("{0},{1},{1},system:masters\n", token, user);
      return token;
    };
    add_context(config, name, cluster, add_user("admin"));
    Value system = empty_kubeconfig(name);
    add_context(system, name, cluster, add_user("system:kube-controller-manager"));
    if (number > 0) {
      managed.push_back(profile.managed_cluster(url));
      secrets.push_back(cluster_secret(name, url, authority, add_user("drover")));
    }
    write_file(run_ / (name + "-tokens.csv"), tokens);
    write_file(run_ / (name + "-accounts.key"), net::make_certificate(name, "drover").key);
    write_file(run_ / (name + "-system.kubeconfig"), to_yaml(system));
    api_server(run_, name).define(api_server_command(name, port, etcd));
    controller_manager(run_, name).define(controller_manager_command(name));
  }
  write_file(kubeconfig(), to_yaml(config));
  write_file(managed_clusters(), to_yaml_stream(managed));
  write_file(cluster_secrets(), to_yaml_stream(secrets));
}

net::Task<> Sandbox::boot(int number) const {
  const Profile profile = Profile::of(number);
  co_await start(profile.name);
  const Daemon controllers = controller_manager(run_, profile.name);
  kube::Client client(kube::Kubeconfig::load(run_ / (profile.name + "-system.kubeconfig")).connection(""));
  for (const Value& node : profile.nodes()) co_await client.create("/api/v1/nodes", node);
  co_await await_served(client, "/api/v1/namespaces/default/serviceaccounts/default", {controllers});
}

net::Task<> Sandbox::up(int clusters, fs::path drover) const {
  if (fs::exists(run_)) {
    require_own_folder();
    if (std::ranges::any_of(Daemon::all_in(run_), &Daemon::running)) {
      throw Error({}, "a sandbox is already running in {}: `drover sandbox down` ends it", folder_.string());
    }
    fs::remove_all(run_);
  } else if (fs::exists(kubeconfig()) || fs::exists(managed_clusters()) || fs::exists(cluster_secrets())) {
    throw Error({}, "{} has files that a sandbox would overwrite: choose another --dir", folder_.string());
  }
  configure(clusters, drover);

  const auto take_down = [](const Sandbox* sandbox) { sandbox->down(); };
  std::unique_ptr<const Sandbox, decltype(take_down)> unfinished(this, take_down);
  Daemon(run_ / "etcd").start();
  std::vector<int> numbers(clusters + 1);
  std::iota(numbers.begin(), numbers.end(), 0);
  co_await net::for_each(numbers, [this](int number) { return boot(number); });
  Daemon(run_ / "node-simulator").start();
  std::ignore = unfinished.release();
}

void Sandbox::down() const {
  require_own_folder();
  Daemon::stop(Daemon::all_in(run_));
  fs::remove_all(run_ / "etcd");
}

void Sandbox::stop(const std::string& cluster) const {
  require_own_folder();
  kube::Kubeconfig::load(kubeconfig()).connection(cluster);  // refuses an unknown name
  // Controllers that outlived their server would back off for minutes, and deletions wait for their garbage collector.
  Daemon::stop({api_server(run_, cluster), controller_manager(run_, cluster)});
}

net::Task<> Sandbox::start(std::string cluster) const {
  require_own_folder();
  kube::Client client(kube::Kubeconfig::load(kubeconfig()).connection(cluster));
  const Daemon etcd(run_ / "etcd");
  if (!etcd.running()) throw Error({}, "the sandbox in {} is down", folder_.string());
  const Daemon server = api_server(run_, cluster);
  server.start();
  co_await await_served(client, "/readyz", {etcd, server});
  controller_manager(run_, cluster).start();
}

net::Task<> Sandbox::simulate() const {
  net::Scope clusters;
  for (int number = 0;; ++number) {
    const fs::path config = run_ / (Profile::of(number).name + "-system.kubeconfig");
    if (!fs::exists(config)) break;
    clusters.spawn(simulate_nodes(kube::Kubeconfig::load(config).connection("")));
  }
  co_await clusters.join();
}

}  // namespace drover::sandbox
