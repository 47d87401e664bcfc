// A controller starts on a hub that already holds the Applications. Every run has a new hub and a new cluster.
#include <algorithm>
#include <fstream>
#include <map>
#include <numeric>

#include <fmt/format.h>

#include "argo_cd.hpp"
#include "base/text.hpp"
#include "hub/installer.hpp"
#include "kube/watch.hpp"
#include "object/manifest.hpp"
#include "table.hpp"
#include "timing.hpp"
#include "usage.hpp"
#include "value/json.hpp"
#include "workbench.hpp"

namespace drover {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr const char* target_namespace = "apps";
constexpr auto time_limit = 20min;

/// What bare writes add to the objects, for each Application.
enum class Status : uint8_t { None, Short, AsDrover };

struct Run {
  double seconds = 0;
  size_t synced = 0;  ///< fewer than all if the time ran out
  double cpu_seconds = 0;
  double peak_mib = 0;
  std::map<std::string, double> requests;  ///< by server and kind
  std::map<std::string, Value> statuses;   ///< the first that called each Application Synced
};

/// A hub with the Applications, and a cluster with none of their objects.
class Fleet {
 public:
  Fleet(fs::path drover, size_t count) : drover_(std::move(drover)), numbers_(count) {
    std::iota(numbers_.begin(), numbers_.end(), 0);
    revision_ = commit_applications(bench_.path() / "repo", static_cast<int>(count));
    kube::Discovery discovery(hub_);
    net::run(hub::install_missing(hub_, discovery, "argocd"));
    net::run(hub_.create(kube::secrets().path("argocd"), yaml(read_file(bench_.sandbox().cluster_secrets()))));
    net::run(cluster_.create(kube::namespaces().path(), kube::namespace_object(target_namespace)));
    net::run(net::for_each(numbers_, [&](int number) {
      return net::discard(hub_.create(application_resource().path("argocd"), application(number)));
    }));
    watch_.emplace(hub_, application_resource(), kube::ListOptions{},
                   kube::Watch::Handlers{[this](const Value& one) { notice(one); }, [](const ObjectId&) {}});
    net::run(watch_->ready());
    await_quiet(cluster_);
  }

  /// From finished manifests, over open connections.
  Run write_bare(Status status, const Run& drover = {}) {
    kube::Discovery discovery(cluster_);
    std::vector<Writes> all;
    for (const int number : numbers_) {
      Writes& writes = all.emplace_back();
      for (const Value& object : parse_manifests(*Source::make("", objects_of(number, "0")))) {
        const kube::Resource resource = net::run(discovery.find_any(GroupKind::of(object))).value();
        writes.objects.emplace_back(resource.path(target_namespace, name_of(object)), object);
      }
      writes.application = application_resource().path("argocd", fmt::format("app-{}", number));
      if (status == Status::Short) writes.status = synced_status(writes);
      if (status == Status::AsDrover) {
        const Value& written = drover.statuses.at(fmt::format("app-{}", number));
        writes.status = Value::list({Value::map({{"op", "add"}, {"path", "/status"}, {"value", written}})});
      }
    }
    return {.seconds = seconds_for([&] {
              net::run(net::for_each(all, [this](const Writes& writes) { return send(writes); }));
              if (status != Status::None) await([&] { return is_synced(); });
            })};
  }

  Run run_drover() {
    const fs::path log = bench_.path() / "controller.log";
    const AuditMarks marks = audit_marks();
    const net::Instant start = net::now();
    Process controller(bench_.command({drover_, "serve", "--listen", "127.0.0.1:0"}), log);
    const auto fail = [&] { throw std::runtime_error("drover did not finish:\n" + read_file(log).substr(0, 4000)); };
    Run run = follow(Usage({controller.id()}), start, marks, [&] {
      if (controller.wait({})) fail();
    });
    if (!is_synced()) fail();
    return run;
  }

  /// Its clock starts only once Redis and the repo server answer.
  Run run_argo_cd(const fs::path& program) {
    ArgoCd argo(bench_.sandbox(), {.program = program});
    const AuditMarks marks = audit_marks();
    argo.start();
    Run run = follow(Usage(argo.process_ids()), net::now(), marks, [&] { argo.require_running(); });
    if (run.synced == 0) throw std::runtime_error("Argo CD synced nothing:\n" + argo.log());
    return run;
  }

 private:
  struct Writes {
    std::vector<std::pair<std::string, Value>> objects;
    std::string application;
    Value status;
  };
  using AuditMarks = std::map<std::string, std::streamoff>;

  Value application(int number) const {
    return yaml(fmt::format(R"({{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {{name: app-{0}}},
      spec: {{project: default, source: {{repoURL: "file://{1}/repo", targetRevision: refs/heads/main, path: apps/app-{0}}},
        destination: {{name: cluster01, namespace: {2}}}, syncPolicy: {{automated: {{prune: true, selfHeal: true}}}}}}}})",
                            number, bench_.path().string(), target_namespace));
  }

  /// The least that tells a user how an application is: no history, and no record of the operation.
  Value synced_status(const Writes& writes) const {
    Value status = Value::map({{"sync", Value::map({{"status", "Synced"}, {"revision", revision_}})},
                               {"health", Value::map({{"status", "Healthy"}})}});
    for (const auto& [path, object] : writes.objects) {
      status.edit("resources")
          .push_back(Value::map({{"kind", object["kind"]},
                                 {"namespace", target_namespace},
                                 {"name", object["metadata"]["name"]},
                                 {"status", "Synced"}}));
    }
    return Value::map({{"status", status}});
  }

  net::Task<> send(const Writes& writes) {
    co_await net::for_each(writes.objects,
                           [this](const auto& one) { return net::discard(cluster_.apply(one.first, one.second)); });
    if (writes.status.is_null()) co_return;
    co_await hub_.patch(writes.application, writes.status.is_map() ? kube::Patch::Merge : kube::Patch::Json,
                        writes.status);
  }

  void notice(const Value& application) {
    last_change_ = net::now();
    if (application["status"]["sync"]["status"] == "Synced")
      synced_.emplace(name_of(application), application["status"]);
  }

  bool is_synced() const { return synced_.size() == numbers_.size(); }

  /// The time ends when all are Synced. The rest is counted until the Applications have stopped changing too.
  Run follow(Usage usage, net::Instant start, const AuditMarks& marks, const std::function<void()>& require_running) {
    const auto sample_until = [&](net::Instant deadline, const std::function<bool()>& condition) {
      while (!await_within(250ms, condition) && net::now() < deadline) {
        require_running();
        usage.peak_mib();
      }
    };
    sample_until(start + time_limit, [&] { return is_synced() || (synced_.empty() && net::now() > start + 5min); });
    Run run{.seconds = std::chrono::duration<double>(net::now() - start).count(), .synced = synced_.size()};
    if (is_synced()) sample_until(net::now() + 2min, [&] { return net::now() > last_change_ + 2s; });
    run.statuses = synced_;
    run.cpu_seconds = usage.cpu_seconds();
    run.peak_mib = usage.peak_mib();
    for (const auto& [server, mark] : marks) count_requests(server, mark, run);
    if (is_synced()) require_delivered();
    return run;
  }

  void require_delivered() {
    kube::Discovery discovery(cluster_);
    for (const Value& kind : parse_manifests(*Source::make("", objects_of(0, "0")))) {
      const kube::Resource resource = net::run(discovery.find_any(GroupKind::of(kind))).value();
      const auto live = net::run(cluster_.list(resource, {.ns = target_namespace, .metadata_only = true}));
      const auto count = std::ranges::count_if(live, [](const Value& one) { return name_of(one).starts_with("app-"); });
      if (count != std::ssize(numbers_))
        throw std::runtime_error(fmt::format("all are Synced, but the cluster has {} {}", count, resource.plural));
    }
  }

  AuditMarks audit_marks() const {
    AuditMarks marks;
    for (const char* server : {"hub", "cluster01"})
      marks[server] = static_cast<std::streamoff>(fs::file_size(bench_.sandbox().audit_log(server)));
    return marks;
  }

  void count_requests(const std::string& server, std::streamoff mark, Run& run) const {
    const std::string place = server == "hub" ? "Hub" : "Cluster";
    std::ifstream log(bench_.sandbox().audit_log(server));
    log.seekg(mark);
    for (std::string line; std::getline(log, line) && !log.eof();) {
      const Value event = parse_json(line);
      const Value& verb = event["verb"];
      if (event["stage"] != "ResponseComplete" || verb == "watch") continue;
      std::string what = "writes of " + event["objectRef"]["resource"].string();
      if (verb == "get" || verb == "list" || verb == "options" || verb.text().empty()) what = "reads";
      if (contains(event["requestURI"].text(), "dryRun=")) what = "dry runs";
      ++run.requests[fmt::format("{}: {}", place, what)];
    }
  }

  fs::path drover_;
  std::vector<int> numbers_;
  Workbench bench_{drover_, 1};
  kube::Client hub_{bench_.connection("hub")};
  kube::Client cluster_{bench_.connection("cluster01")};
  std::string revision_;
  std::map<std::string, Value> synced_;
  net::Instant last_change_;
  std::optional<kube::Watch> watch_;
};

/// The median of each figure by itself.
Run median_of(const std::vector<Run>& runs) {
  const auto of = [&](const auto& figure) {
    std::vector<double> samples;
    samples.reserve(runs.size());
    for (Run run : runs) samples.push_back(std::invoke(figure, run));
    return median(samples);
  };
  Run middle{of(&Run::seconds), runs[0].synced, of(&Run::cpu_seconds), of(&Run::peak_mib)};
  for (const auto& kind : runs[0].requests)
    middle.requests[kind.first] = of([&](Run& run) { return run.requests[kind.first]; });
  return middle;
}

struct Results {
  size_t count;
  size_t rounds;
  Run objects;
  Run statuses;
  Run same;
  Run drover;
  std::optional<Run> argo;
};

void print_costs(const Results& results) {
  using namespace table;
  const auto& [count, rounds, objects, statuses, same, drover, argo] = results;
  const auto controller = [](const std::string& name, const Run& run, const std::string& time) {
    row({name, time, duration(run.cpu_seconds), mib(run.peak_mib)});
  };
  head({fmt::format("{} applications, {}", number(static_cast<double>(count)), runs(rounds)), "All Synced", "CPU",
        "Peak memory"});
  row({"Bare writes: the objects alone", duration(objects.seconds), "", ""});
  row({"Bare writes: with short statuses", duration(statuses.seconds), "", ""});
  row({"Bare writes: with Drover's statuses", duration(same.seconds), "", ""});
  controller("Drover", drover, duration(drover.seconds));
  if (!argo) {
    row({"Argo CD", "not run", "", ""});
  } else {
    const std::string unfinished = argo->synced < count ? fmt::format("only {} within ", argo->synced) : "";
    controller("Argo CD, one run", *argo, unfinished + duration(argo->seconds));
  }

  head({"Drover", "Measured", "Goal"});
  for (const auto& [what, bare] : {std::pair("the objects alone", objects),
                                   {"the objects and short statuses", statuses},
                                   {"the objects and Drover's statuses", same}}) {
    row({fmt::format("Time, against bare writes of {}", what), ratio(drover.seconds, bare.seconds),
         goal("1.25x at most", drover.seconds <= 1.25 * bare.seconds)});
  }
  row({"Peak memory", mib(drover.peak_mib), goal("100 MiB at most", drover.peak_mib <= 100)});
  if (!argo) return;
  const std::string bound = argo->synced < count ? "over " : "";
  row({"Sooner than Argo CD", bound + ratio(argo->seconds, drover.seconds), ""});
  for (const auto& [what, figure] : {std::pair("CPU", &Run::cpu_seconds), {"memory", &Run::peak_mib}}) {
    row({fmt::format("Less {} than Argo CD", what), bound + ratio(*argo.*figure, drover.*figure),
         goal("10x", *argo.*figure >= 10 * drover.*figure)});
  }
}

void print_requests(Results results) {
  auto& ours = results.drover.requests;
  if (results.argo) {
    for (const auto& theirs : results.argo->requests) ours.try_emplace(theirs.first);
  }
  table::head({"Requests in the audit logs", "Drover", "Argo CD"});
  for (const auto& [what, count] : ours)
    table::row({what, table::number(count), results.argo ? table::number(results.argo->requests[what]) : "not run"});
}

void compare(const std::vector<std::string>& arguments) {
  if (arguments.size() < 3) throw std::invalid_argument("usage: controller_bench DROVER APPLICATIONS ROUNDS [ARGOCD]");
  const size_t count = positive(arguments[1]);
  const size_t rounds = positive(arguments[2]);
  const auto fleet = [&] { return Fleet(arguments[0], count); };
  std::optional<Run> argo;
  if (arguments.size() > 3) argo = fleet().run_argo_cd(arguments[3]);
  std::vector<Run> objects;
  std::vector<Run> statuses;
  std::vector<Run> same;
  std::vector<Run> drover;
  while (drover.size() < rounds) {
    objects.push_back(fleet().write_bare(Status::None));
    statuses.push_back(fleet().write_bare(Status::Short));
    drover.push_back(fleet().run_drover());
    same.push_back(fleet().write_bare(Status::AsDrover, drover.back()));
  }
  Results results{count, rounds, median_of(objects), median_of(statuses), median_of(same), median_of(drover), argo};
  print_costs(results);
  print_requests(results);
}

}  // namespace
}  // namespace drover

int main(int argc, char** argv) {
  return drover::run_benchmark(argc, argv, drover::compare);
}
