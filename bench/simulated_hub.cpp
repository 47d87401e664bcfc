// Simulated API servers for a benchmark in another language. FOLDER/hub.json lists the hub's objects, and each
// ManagedCluster among them gets a cluster. It writes FOLDER/kubeconfig, and FOLDER/password once drover has drawn one.
#include <csignal>
#include <iostream>

#include "base/files.hpp"
#include "net/coordination.hpp"
#include "object/secret.hpp"
#include "simulator/simulator.hpp"
#include "value/json.hpp"

namespace drover {
namespace {

void simulate(const std::filesystem::path& folder) {
  simulator::Simulator servers;
  const Value objects = parse_json(read_file(folder / "hub.json"));
  for (const Value& object : objects.items()) {
    servers.put("hub", object);
    if (kind_of(object) != "ManagedCluster") continue;
    const std::string cluster(name_of(object));
    servers.put("hub", servers.cluster_secret(cluster, "argocd"));
    servers.put(cluster, kube::namespace_object("default"));
  }
  servers.on_write = [&](const std::string&, const Value&, const Value& after) {
    if (name_of(after) == "argocd-initial-admin-secret")
      write_file(folder / "password", secret_field(after, "password"));
  };
  write_file(folder / "kubeconfig", servers.kubeconfig());
  net::Signal never;
  net::run_until_terminated(never.wait());
}

}  // namespace
}  // namespace drover

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: simulated_hub FOLDER");
  std::signal(SIGPIPE, SIG_IGN);
  drover::simulate(argv[1]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
