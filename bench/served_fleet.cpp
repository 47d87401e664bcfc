#include "served_fleet.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace drover {

using namespace std::chrono_literals;

ServedFleet::ServedFleet(const std::filesystem::path& drover, const std::string& poll) : bench(drover, 2) {
  Command serve = bench.command({drover, "serve", "--poll", poll, "--listen", "127.0.0.1:0", "--plaintext"});
  serve.environment["KUBECONFIG"] = bench.path() / "kubeconfig";
  hub_proxy.write_kubeconfig(bench.path() / "kubeconfig");
  controller_.emplace(serve, bench.path() / "serve.log");
  await("the controller to start", [&] { return contains(log(), "serving"); });
}

void ServedFleet::write_chart(const std::string& folder, int version) const {
  write_file(repository() / folder / "Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}");
  write_file(repository() / folder / "values.yaml", fmt::format("version: {}", version));
  write_file(repository() / folder / "templates/map.yaml", R"(apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data:
  tag: "{{ .Values.version }}"
  kubernetes: {{ .Capabilities.KubeVersion.Version }}
  authority: {{ lookup "v1" "ConfigMap" "default" "kube-root-ca.crt" | dig "data" "ca.crt" "" | sha256sum | quote }}
)");
}

void ServedFleet::register_cluster(const std::string& name, kube::Connection connection) {
  connection.name = name;
  net::run(hub.create(kube::secrets().path("argocd"), kube::cluster_secret(connection, name, "argocd")));
}

void ServedFleet::add_application(std::string_view name, const std::filesystem::path& repository, std::string_view path,
                                  std::string_view cluster) {
  const std::string text = fmt::format(R"(apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {{name: {}, finalizers: [resources-finalizer.argocd.argoproj.io]}}
spec:
  project: default
  source: {{repoURL: "file://{}", targetRevision: main, path: {}}}
  destination: {{name: {}, namespace: default}}
  syncPolicy: {{automated: {{prune: true, selfHeal: true}}}}
)",
                                       name, repository.string(), path, cluster);
  net::run(hub.create(applications.path("argocd"), yaml(text)));
}

void ServedFleet::remove(const std::string& path) {
  if (const Value object = net::run(hub.find(path)); object.is_map())
    net::run(hub.remove(path, std::string(uid_of(object))));
}

void ServedFleet::await(std::string_view what, const std::function<bool()>& condition) {
  for (const net::Instant deadline = net::now() + 2min; !condition(); net::run(net::pause(100ms))) {
    if (net::now() < deadline && !controller_->wait(0ms)) continue;
    const std::string all = log();
    throw std::runtime_error(
        fmt::format("{}\nwaited in vain for {}", all.substr(all.size() - std::min<size_t>(all.size(), 4000)), what));
  }
}

}  // namespace drover
