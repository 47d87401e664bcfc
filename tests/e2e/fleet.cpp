#include "e2e/fleet.hpp"

#include <algorithm>
#include <csignal>
#include <iostream>

#include "base/text.hpp"
#include "kube/kubeconfig.hpp"
#include "value/json.hpp"

namespace drover::test {
namespace {

using namespace std::chrono_literals;

class SharedSandbox : public testing::Environment {
 public:
  void SetUp() override {
    const Completed done =
        run_command({{drover_program(), "sandbox", "up", "--clusters", "3", "--dir", folder.path()}});
    // A failed assertion here would only make the tests count as skipped.
    if (done.status != 0) throw std::runtime_error("the sandbox did not start: " + done.errors);
  }
  void TearDown() override { run_command({{drover_program(), "sandbox", "down", "--dir", folder.path()}}); }

  TemporaryFolder folder;
  sandbox::Sandbox sandbox{folder.path()};
};

auto* const running = static_cast<SharedSandbox*>(testing::AddGlobalTestEnvironment(new SharedSandbox));

}  // namespace

std::filesystem::path drover_program() {
  return DROVER_PROGRAM;
}

const sandbox::Sandbox& shared_sandbox() {
  return running->sandbox;
}

bool eventually(const std::function<bool()>& condition) {
  const net::Instant deadline = net::now() + 90s;
  while (!condition()) {
    if (net::now() > deadline) return false;
    net::run(net::pause(20ms));
  }
  return true;
}

testing::AssertionResult exits(const Completed& done, int status) {
  if (done.status == status) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "exit status " << done.status << "\n" << done.output << done.errors;
}

Cluster::Cluster(const std::string& context)
    : client(kube::Kubeconfig::load(shared_sandbox().kubeconfig()).connection(context)) {}

Value Cluster::get(std::string_view type, std::string_view ns, std::string_view name) {
  const std::string_view kind = type.substr(0, type.find('.'));
  const std::string_view group = type.substr(std::min(kind.size() + 1, type.size()));
  const auto resource = net::run(discovery.find_any({std::string(group), std::string(kind)}));
  return resource ? net::run(client.find(resource->path(ns, name))) : Value();
}

std::string Cluster::account_kubeconfig(const std::string& ns, const std::string& account) const {
  return fmt::format(R"(current-context: hub
contexts: [{{name: hub, context: {{cluster: hub, user: account}}}}]
clusters: [{{name: hub, cluster: {{server: "{}", certificate-authority-data: {}}}}}]
users: [{{name: account, user: {{token: {}}}}}])",
                     client.connection().server, to_base64(client.connection().transport.authority),
                     trim(kubectl({"create", "token", account, "-n", ns})));
}

std::string Cluster::kubectl(Arguments arguments, std::string input) const {
  const std::filesystem::path config = shared_sandbox().kubeconfig();
  arguments.insert(arguments.begin(), {"kubectl", "--kubeconfig", config, "--context", name(), "--cache-dir",
                                       config.parent_path() / "kubectl"});
  Completed done;
  // `kubectl wait` gives up on a CRD so new that its conditions are still null.
  eventually([&] {
    done = run_command({.arguments = arguments, .input = input});
    return !contains(done.errors, ".status.conditions accessor error");
  });
  if (done.status != 0) throw std::runtime_error("kubectl failed: " + done.errors);
  return done.output;
}

std::vector<Value> Cluster::requests() const {
  std::vector<Value> events;
  const std::string log = read_file(shared_sandbox().audit_log(name()));
  for (const std::string_view line : split(std::string_view(log).substr(0, log.rfind('\n') + 1), '\n')) {
    // The client nudges a slow answer with OPTIONS, which has no verb on a resource's path and does nothing.
    const bool is_nudge = contains(line, R"("verb":"")") || contains(line, R"("verb":"options")");
    if (contains(line, R"("userAgent":"drover")") && !is_nudge) events.push_back(parse_json(line));
  }
  return events;
}

std::vector<std::string> Cluster::writes(size_t since) const {
  std::vector<std::string> found;
  const std::vector<Value> events = requests();
  for (const Value& event : std::span(events).subspan(since)) {
    const std::string_view verb = event["verb"].text();
    const std::string_view path = event["requestURI"].text();
    if (verb == "get" || verb == "list" || verb == "watch" || contains(path, "dryRun")) continue;
    // A replica keeps its Lease however idle it is.
    if (event["objectRef"]["name"].text().starts_with("drover-replica-")) continue;
    found.push_back(fmt::format("{} {}", verb, path.substr(0, path.find('?'))));
  }
  return found;
}

FleetTest::FleetTest() : ns("t" + to_hex(random_bytes(4))) {}

void FleetTest::TearDown() {
  if (HasFailure() && registered_) std::cerr << controller_log();
  if (controller_) stop_serving();
  // These are not confined to the test's namespace, or count in other namespaces' scores.
  if (registered_)
    hub.kubectl({"delete", "managedclusters,placements,placementdecisions", "--all", "-A", "--wait=false"});
}

std::string FleetTest::fill(std::string_view text) const {
  return replace_all(replace_all(text, "$NS", ns), "$REPO", "file://" + repository.path().string());
}

std::string FleetTest::commit(const Files& files) const {
  for (const auto& [name, text] : files) {
    text.empty() ? void(std::filesystem::remove(repository.path() / name)) : repository.write({{name, fill(text)}});
  }
  return repository.commit();
}

void FleetTest::declare(const Files& files) const {
  for (const auto& [name, text] : files) hub_files.write({{name, fill(text)}});
}

Command FleetTest::command(Arguments arguments) const {
  arguments.insert(arguments.begin(), {drover_program(), "--hub-namespace", ns});
  // The developer's own logins would take the commands to a real server.
  return {.arguments = std::move(arguments),
          .environment = {{"KUBECONFIG", shared_sandbox().kubeconfig()},
                          {"XDG_CACHE_HOME", scratch_.path()},
                          {"XDG_CONFIG_HOME", scratch_.path()},
                          {"ARGOCD_SERVER", {}},
                          {"ARGOCD_AUTH_TOKEN", {}},
                          {"ARGOCD_OPTS", {}}},
          .folder = hub_files.path()};
}

Completed FleetTest::drover(Arguments arguments, std::string input) const {
  Command run = command(std::move(arguments));
  run.input = std::move(input);
  return run_command(run);
}

Completed FleetTest::apply(const Arguments& more) const {
  Arguments arguments{"apply", ".", "--yes"};
  arguments.insert(arguments.end(), more.begin(), more.end());
  return drover(arguments);
}

std::string FleetTest::controller_log() const {
  return read_file(scratch_.path() / "controller.log");
}

void FleetTest::serve(const Arguments& more) {
  Arguments arguments{"serve"};
  if (std::ranges::count(more, "--poll") == 0) arguments.insert(arguments.end(), {"--poll", "200ms"});
  if (std::ranges::count(more, "--listen") == 0) arguments.insert(arguments.end(), {"--listen", "127.0.0.1:0"});
  arguments.insert(arguments.end(), more.begin(), more.end());
  scratch_.write({{"controller.log", ""}});
  controller_.emplace(command(arguments), scratch_.path() / "controller.log");
  if (!eventually([&] { return contains(controller_log(), "serving") || controller_->wait(0ms); }) ||
      controller_->wait(0ms)) {
    throw std::runtime_error("the controller did not start: " + controller_log());
  }
  if (std::exchange(registered_, true)) return;
  const std::string clusters = shared_sandbox().managed_clusters();
  hub.kubectl({"apply", "-n", ns, "-f", shared_sandbox().cluster_secrets(), "-f", clusters});
  hub.kubectl({"apply", "--server-side", "--subresource=status", "-f", clusters});
}

void FleetTest::stop_serving() {
  controller_->signal(SIGTERM);
  EXPECT_EQ(controller_->wait(90s), 0) << controller_log();
  controller_.reset();
}

bool FleetTest::is_settled(std::string_view name) {
  const Value status = application(name)["status"];
  return status["sync"]["status"] == "Synced" && status["health"]["status"] == "Healthy";
}

std::string FleetTest::await_condition(std::string_view name, std::string_view type) {
  std::string message;
  eventually([&] { return !(message = condition_of(application(name), type)["message"].text()).empty(); });
  return message;
}

Outage::Outage(const Cluster& cluster) : cluster_(cluster.name()) {
  shared_sandbox().stop(cluster_);
}

Outage::~Outage() {
  EXPECT_TRUE(exits(run_command({{drover_program(), "sandbox", "start", cluster_, "--dir",
                                  shared_sandbox().kubeconfig().parent_path()}}),
                    0));
}

}  // namespace drover::test
