#include "workbench.hpp"

#include <charconv>
#include <csignal>
#include <iostream>

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "base/text.hpp"
#include "kube/kubeconfig.hpp"
#include "value/yaml.hpp"

namespace drover {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// After SIGINT, SIGTERM or SIGHUP it throws, out of whatever is turning the loop.
class Interruption {
 public:
  Interruption() {
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) std::signal(number, [](int) { signalled = 1; });
    look();
  }

 private:
  void look() {
    if (signalled != 0) throw std::runtime_error("interrupted");
    timer_ = net::after(500ms, [this] { look(); });
  }

  static inline volatile std::sig_atomic_t signalled = 0;
  net::Subscription timer_;
};

}  // namespace

int run_benchmark(int argc, char** argv, const std::function<void(const std::vector<std::string>&)>& benchmark) try {
  std::signal(SIGPIPE, SIG_IGN);
  spdlog::set_level(spdlog::level::warn);
  const Interruption interruption;
  benchmark({argv + 1, argv + argc});
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return dynamic_cast<const MissedGoal*>(&error) != nullptr ? 3 : 1;
}

int positive(const std::string& argument) {
  int number = 0;
  const char* const end = argument.data() + argument.size();
  if (std::from_chars(argument.data(), end, number).ptr == end && number > 0) return number;
  throw std::invalid_argument(fmt::format("{} is not a whole number above zero", argument));
}

Value yaml(const std::string& text) {
  return parse_yaml(*Source::make("", text));
}

std::string execute(const Command& command) {
  Completed done = run_command(command);
  if (done.status != 0) throw std::runtime_error(fmt::format("{} failed: {}", command.arguments[0], done.errors));
  return std::move(done.output);
}

std::string commit_all(const fs::path& folder) {
  const auto git = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"git", "-c", "user.name=bench", "-c", "user.email=bench@example.test"});
    return execute({.arguments = arguments, .environment = {{"GIT_CONFIG_GLOBAL", "/dev/null"}}, .folder = folder});
  };
  git({"init", "-q", "-b", "main"});
  git({"add", "."});
  git({"commit", "-qm."});
  return std::string(trim(git({"rev-parse", "HEAD"})));
}

bool await_within(Duration limit, const std::function<bool()>& condition) {
  bool is_late = false;
  const net::Subscription timer = net::after(limit, [&] { is_late = true; });
  net::run_until([&] { return is_late || condition(); });
  return condition();
}

void await(const std::function<bool()>& condition) {
  if (!await_within(10min, condition)) throw std::runtime_error("what the benchmark waits for has not happened");
}

void await_quiet(kube::Client& cluster) {
  const auto revision = [&] {
    return net::run(cluster.get("/apis/apps/v1/deployments?limit=1"))["metadata"]["resourceVersion"];
  };
  for (Value before, after = revision(); before != after; before = std::exchange(after, revision()))
    net::run(net::pause(500ms));
}

kube::Resource application_resource() {
  return {{"argoproj.io", "Application"}, "v1alpha1", "applications"};
}

// No replicas, so that the figures are not those of the node simulator.
std::string objects_of(int number, std::string_view tag) {
  return fmt::format(R"(---
{{apiVersion: v1, kind: ServiceAccount, metadata: {{name: app-{0}}}}}
---
{{apiVersion: v1, kind: ConfigMap, metadata: {{name: app-{0}}}, data: {{tag: "{1}"}}}}
---
{{apiVersion: v1, kind: Service, metadata: {{name: app-{0}}}, spec: {{clusterIP: None, ports: [{{port: 80}}]}}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{name: app-{0}}}
spec:
  replicas: 0
  selector: {{matchLabels: {{app: app-{0}}}}}
  template:
    metadata: {{labels: {{app: app-{0}}}}}
    spec: {{containers: [{{name: main, image: "registry.example.test/app:1"}}]}}
)",
                     number, tag);
}

std::string commit_applications(const fs::path& repository, int count) {
  for (int number = 0; number < count; ++number)
    write_file(repository / fmt::format("apps/app-{}/all.yaml", number), objects_of(number, "0"));
  return commit_all(repository);
}

void await_serving(const fs::path& log) {
  for (const net::Instant deadline = net::now() + 2min; !contains(read_file(log), "serving");) {
    if (net::now() > deadline) throw std::runtime_error("drover did not start:\n" + read_file(log));
    net::run(net::pause(50ms));
  }
}

Workbench::Workbench(const fs::path& drover, int clusters) {
  net::run(sandbox_.up(clusters, drover));
}

Workbench::~Workbench() {
  try {
    sandbox_.down();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
  }
}

kube::Connection Workbench::connection(std::string_view context) const {
  return kube::Kubeconfig::load(sandbox_.kubeconfig()).connection(context);
}

Command Workbench::command(std::vector<std::string> arguments) const {
  return {.arguments = std::move(arguments),
          .environment = {{"KUBECONFIG", sandbox_.kubeconfig()}, {"HOME", path()}, {"XDG_CACHE_HOME", {}}},
          .folder = path(),
          .timeout = 30min};
}

}  // namespace drover
