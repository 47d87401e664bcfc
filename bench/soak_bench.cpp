// Keeps the controller at ordinary work on a small fleet of constant size, and sees whether it grows.
#include <algorithm>
#include <array>
#include <iostream>

#include <fmt/format.h>

#include "base/text.hpp"
#include "object/secret.hpp"
#include "served_fleet.hpp"
#include "table.hpp"
#include "timing.hpp"
#include "value/json.hpp"

namespace drover {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr int standing_applications = 20;

double status_field(pid_t process, std::string_view name) {
  const std::string status = read_file(fmt::format("/proc/{}/status", process));
  const size_t start = status.find(name);
  if (start == std::string::npos) throw std::runtime_error("the controller has ended");
  return std::stod(status.substr(start + name.size()));
}

struct Gauge {
  const char* name;
  double (*read)(pid_t);
  double slack;  ///< how much it may rise
};
constexpr auto gauges = std::to_array<Gauge>(
    {{"Resident memory, MiB", [](pid_t id) { return status_field(id, "VmRSS:") / 1024; }, 2},
     {"Threads", [](pid_t id) { return status_field(id, "Threads:"); }, 0},
     {"Descriptors",
      [](pid_t id) {
        return static_cast<double>(std::distance(fs::directory_iterator(fmt::format("/proc/{}/fd", id)), {}));
      },
      3}});

class Soak {
 public:
  explicit Soak(const fs::path& drover) : fleet_(drover, "200ms") {
    for (int number = 0; number < standing_applications; ++number) write_application(number);
    commit_all(fleet_.repository());
    fleet_.register_cluster("standing", fleet_.cluster_proxy.connection());
    for (int number = 0; number < standing_applications; ++number)
      fleet_.add_application(name_for(number), fleet_.repository(), name_for(number), "standing");
    log_in();
  }

  pid_t controller() const { return fleet_.controller(); }
  int steps() const { return step_; }

  /// Each part waits for its effect, so a controller that has stopped working cannot pass for flat.
  void step() {
    ++step_;
    const int changed = step_ % standing_applications;
    write_application(changed);
    commit_all(fleet_.repository());
    await_tag(standing_, name_for(changed));
    if (step_ % 2 == 0) drift(name_for(changed));
    call_api(name_for(changed));
    if (step_ % 5 == 0) replace_visitor();
    if (step_ % 20 == 0) fleet_.cluster_proxy.expire_watches();
    if (step_ % 20 == 10) fleet_.hub_proxy.expire_watches();
  }

 private:
  static std::string name_for(int number) { return fmt::format("app-{}", number); }

  void write_application(int number) const {
    if (number % 2 == 0) return fleet_.write_chart(name_for(number), step_);
    write_file(fleet_.repository() / name_for(number) / "all.yaml", objects_of(number, std::to_string(step_)));
  }

  void await_tag(kube::Client& cluster, const std::string& name) {
    fleet_.await(fmt::format("step {} in {}", step_, name), [&] {
      return net::run(cluster.find(ServedFleet::config_maps.path("default", name)))["data"]["tag"] ==
             std::to_string(step_);
    });
  }

  /// By a deletion, as drover would back off from a field that a program keeps changing.
  void drift(const std::string& name) {
    const std::string path = ServedFleet::config_maps.path("default", name);
    net::run(standing_.remove(path, std::string(uid_of(net::run(standing_.get(path))))));
    await_tag(standing_, name);
  }

  /// A cluster, a repository and an application under names that never come back.
  void replace_visitor() {
    if (!visitor_.empty()) {
      const std::string path = ServedFleet::applications.path("argocd", visitor_);
      fleet_.remove(path);
      fleet_.await(visitor_ + " to go", [&] { return net::run(fleet_.hub.find(path)).is_null(); });
      fleet_.remove(kube::secrets().path("argocd", visitor_));
      fs::remove_all(fleet_.repository(visitor_));
    }
    visitor_ = fmt::format("visitor-{}", step_);
    write_file(fleet_.repository(visitor_) / "app/all.yaml", objects_of(step_, std::to_string(step_)));
    commit_all(fleet_.repository(visitor_));
    fleet_.register_cluster(visitor_, visited_.connection());
    fleet_.add_application(visitor_, fleet_.repository(visitor_), "app", visitor_);
    await_tag(visited_, name_for(step_));
  }

  void log_in() {
    const std::string log = fleet_.log();
    const size_t start = log.find("http://", log.find("listening at"));
    url_ = log.substr(start, log.find('\n', start) - start);
    const Value secret = net::run(fleet_.hub.get(kube::secrets().path("argocd", "argocd-initial-admin-secret")));
    const Value login = Value::map({{"username", "admin"}, {"password", secret_field(secret, "password")}});
    const net::Response answer = net::run(net::HttpClient().send({.method = "POST",
                                                                  .url = url_ + "/api/v1/session",
                                                                  .headers = {{"Content-Type", "application/json"}},
                                                                  .body = to_json(login)}));
    token_ = parse_json(answer.body)["token"].text();
  }

  /// On new connections, one of them with a stream that its client drops.
  void call_api(const std::string& name) const {
    const auto get = [&](const std::string& path) {
      return net::Request{.url = url_ + path, .headers = {{"Authorization", "Bearer " + token_}}};
    };
    net::HttpClient http;
    net::HttpClient streaming;
    net::Scope stream;
    stream.spawn(net::discard(streaming.send(get("/api/v1/stream/applications"))));
    const std::string one = "/api/v1/applications/" + name;
    const std::array<std::string, 6> paths{"/api/v1/applications", "/metrics",         "/api/v1/clusters",
                                           one + "/resource-tree", one + "/manifests", one + "/managed-resources"};
    for (const std::string& path : {one, paths.at(step_ % paths.size())}) {
      const net::Response response = net::run(http.send(get(path)));
      if (!response.ok()) throw std::runtime_error(fmt::format("{} answered {}", path, response.body));
    }
  }

  ServedFleet fleet_;
  kube::Client standing_{fleet_.bench.connection("cluster01")};
  kube::Client visited_{fleet_.bench.connection("cluster02")};
  std::string visitor_;
  std::string url_;
  std::string token_;
  int step_ = 0;
};

void run(const std::vector<std::string>& arguments) {
  if (arguments.size() != 2) throw std::invalid_argument("usage: soak_bench DROVER MINUTES");
  const int minutes = positive(arguments[1]);
  Soak soak(arguments[0]);
  // The first two sixths are the warm-up.
  constexpr int parts = 6;
  constexpr int first_judged = 2;
  std::array<std::vector<double>, gauges.size()> medians;
  for (int part = 0; part < parts; ++part) {
    std::array<std::vector<double>, gauges.size()> samples;
    for (const net::Instant end = net::now() + minutes * 60s / parts; net::now() < end;) {
      const net::Instant next = net::now() + 1s;
      soak.step();
      net::run(net::pause(std::chrono::ceil<Duration>(next - net::now())));
      for (size_t index = 0; index < gauges.size(); ++index)
        samples.at(index).push_back(gauges.at(index).read(soak.controller()));
    }
    for (size_t index = 0; index < gauges.size(); ++index) medians.at(index).push_back(median(samples.at(index)));
    std::cerr << fmt::format("{} commits: {:.1f} MiB\n", soak.steps(), medians[0].back());
  }

  std::vector<std::string> head{fmt::format("{} commits. Median up to minute", table::number(soak.steps()))};
  for (int part = 1; part <= parts; ++part) head.push_back(fmt::format("{:.3g}", 1.0 * minutes * part / parts));
  head.emplace_back("Goal, after the warm-up");
  table::head(head);
  bool is_flat = true;
  for (size_t index = 0; index < gauges.size(); ++index) {
    const std::vector<double>& values = medians.at(index);
    const bool is_met = values.back() <= values[first_judged] + gauges.at(index).slack;
    std::vector<std::string> row{gauges.at(index).name};
    for (const double value : values) row.push_back(fmt::format("{:.{}f}", value, index == 0 ? 1 : 0));
    row.push_back(table::goal(fmt::format("a rise of at most {}", gauges.at(index).slack), is_met));
    table::row(row);
    is_flat = is_flat && is_met;
  }
  if (!is_flat) throw MissedGoal("the controller grows");
}

}  // namespace
}  // namespace drover

int main(int argc, char** argv) {
  return drover::run_benchmark(argc, argv, drover::run);
}
