#include "hub/argo_presence.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "hub/log.hpp"
#include "hub/metadata_edits.hpp"
#include "sync/hub_reader.hpp"

namespace drover::hub {
namespace {

using namespace std::chrono_literals;

constexpr Duration time_to_answer = 10s;

/// Argo CD's manifests, its chart and its operator name their workloads differently, and the programs alike.
bool has_controller(const Value& object) {
  const Value& pod = kind_of(object) == "Pod" ? object["spec"] : object["spec"]["template"]["spec"];
  const auto names_program = [](const Value& word) {
    return word.text().ends_with("argocd-application-controller") ||
           word.text().ends_with("argocd-applicationset-controller");
  };
  return std::ranges::any_of(pod["containers"].items(), [&](const Value& container) {
    return std::ranges::any_of(container["command"].items(), names_program) ||
           std::ranges::any_of(container["args"].items(), names_program);
  });
}

net::Task<std::vector<Value>> list_workloads(kube::Client& hub, std::string ns) {
  std::vector<Value> found;
  for (const kube::Resource& resource :
       {kube::Resource{{"apps", "StatefulSet"}, "v1", "statefulsets"},
        kube::Resource{{"apps", "Deployment"}, "v1", "deployments"}, kube::Resource{{"", "Pod"}, "v1", "pods"}}) {
    try {
      co_await hub.list(resource, {.ns = ns}, [&](Value object) {
        if (has_controller(object)) found.push_back(std::move(object));
      });
    } catch (const kube::ApiError& error) {
      if (error.code != 403) throw;
    }
  }
  co_return found;
}

Diagnostic describe_running(const std::vector<Value>& running, std::string_view ns) {
  std::vector<std::string> scalable;
  bool has_operator = false;
  for (const Value& object : running) {
    if (kind_of(object) != "Pod") scalable.push_back(fmt::format("{}/{}", to_lower(kind_of(object)), name_of(object)));
    has_operator |= std::ranges::count(object["metadata"]["ownerReferences"].items(), "ArgoCD", kind_of) > 0;
  }
  return {.message = fmt::format("Argo CD's controller still runs, as {}", to_string(ObjectId::of(running.front()))),
          .hint = scalable.empty() ? "wait until that Pod has ended"
                  : has_operator
                      ? "its operator would scale it up again: in the ArgoCD object, set spec.controller.enabled "
                        "and spec.applicationSet.enabled to false"
                      : fmt::format("kubectl scale -n {} --replicas=0 {}", ns, fmt::join(scalable, " "))};
}

bool was_last_reconciled_by_argo(const Value& application) {
  return std::ranges::any_of(application["metadata"]["managedFields"].items(), [](const Value& entry) {
    return entry["manager"].text().starts_with("argocd") && entry["fieldsV1"]["f:status"].contains("f:reconciledAt");
  });
}

net::Task<> set_refresh(kube::Client& hub, std::string path, Value how) {
  Value patch;
  patch.edit("metadata").set("annotations", Value::map({{refresh_annotation, std::move(how)}}));
  co_await hub.patch(std::move(path), kube::Patch::Merge, std::move(patch));
}

/// Sets `answered` to the Application's name if Argo CD refreshes it. Another drover may do so too.
net::Task<> ask(kube::Client& hub, std::string path, std::string& answered) {
  co_await set_refresh(hub, path, "normal");
  for (const net::Instant deadline = net::now() + time_to_answer; answered.empty() && net::now() < deadline;) {
    co_await net::pause(200ms);
    const Value application = co_await hub.find(path);
    if (annotations_of(application).contains(refresh_annotation)) continue;
    if (was_last_reconciled_by_argo(application)) answered = name_of(application);
    co_return;
  }
  co_await set_refresh(hub, path, {});
}

net::Task<std::string> find_refreshed_application(kube::Client& hub, kube::Discovery& discovery, std::string ns) {
  // Enough to reach one that is neither slow nor skipped.
  constexpr size_t most_asked = 5;
  const auto collection = co_await sync::find_collection(discovery, fleet::HubKind::Application, ns);
  if (!collection) co_return "";
  const Value page = co_await hub.get(collection->resource.path(ns) + "?limit=100", std::string(kube::metadata_only));
  std::vector<std::string> paths;
  for (const Value& application : page["items"].items()) {
    if (paths.size() < most_asked && was_last_reconciled_by_argo(application) && !is_terminating(application))
      paths.push_back(collection->resource.path_of(application));
  }
  std::string answered;
  co_await net::for_each(paths, [&](const std::string& path) { return ask(hub, path, answered); });
  co_return answered;
}

/// The API goes on meanwhile, and relies on a controller for this.
net::Task<> keep_reading(Mirror& mirror) {
  for (;; co_await net::pause(200ms)) {
    mirror.read_clusters();
    mirror.read_credentials();
    mirror.read_settings();
  }
}

net::Task<> await_workloads(kube::Client& hub, std::string ns, bool to_run) {
  for (;;) {
    co_await net::pause(5s);
    std::vector<Value> running;
    try {
      running = co_await list_workloads(hub, ns);
    } catch (const std::exception&) {
      // The store's watches report a hub that is away.
      continue;
    }
    std::erase_if(running, std::not_fn(runs_argo_controller));
    if (running.empty() == to_run) continue;
    if (to_run) {
      const Diagnostic found = describe_running(running, ns);
      log_problem("{}, so drover stops its work and waits ({})", found.message, found.hint);
    }
    co_return;
  }
}

/// Sees Argo CD at work wherever it runs, by the statuses that it writes.
class StatusWitness {
 public:
  explicit StatusWitness(Mirror& mirror)
      : mirror_(mirror), receipts_(mirror.store.receipts.add(std::bind_front(&StatusWitness::notice, this))) {}

  bool has_seen() const { return !reconciled_.empty(); }

  net::Task<> await_write() {
    co_await seen_.wait_until([this] { return has_seen(); });
    log_problem(
        "Argo CD's controller has just reconciled Application {}, so drover stops its work and waits (stop its "
        "application and ApplicationSet controllers)",
        reconciled_);
  }

  net::Task<> await_silence() {
    while (has_seen()) {
      co_await provoke(std::exchange(reconciled_, {}));
      co_await net::pause(time_to_answer);
    }
  }

 private:
  const Value* find(std::string_view name) const {
    return mirror_.objects().find(fleet::HubKind::Application, mirror_.ns(), name);
  }

  /// An idle Argo CD writes nothing for minutes. If it has gone, drover's own controller answers the request later.
  net::Task<> provoke(std::string name) {
    const Value* stored = find(name);
    if (stored == nullptr || annotations_of(*stored).contains(refresh_annotation)) co_return;
    try {
      const auto found = co_await sync::find_collection(mirror_.discovery, fleet::HubKind::Application, mirror_.ns());
      if (found) co_await set_refresh(mirror_.client, found->resource.path(mirror_.ns(), name), "normal");
    } catch (const std::exception& error) {
      log_problem("cannot ask for a refresh of Application {}: {}", name, error.what());
    }
  }

  /// Only the hub namespace counts, as a tenant may write any status in its own.
  void notice(fleet::HubKind kind, const Value& received) {
    if (kind != fleet::HubKind::Application || namespace_of(received) != mirror_.ns()) return;
    const Value* stored = find(name_of(received));
    if (stored == nullptr || uid_of(*stored) != uid_of(received)) return;
    if ((*stored)["status"]["reconciledAt"] == received["status"]["reconciledAt"]) return;
    if (!was_last_reconciled_by_argo(received)) return;
    reconciled_ = name_of(received);
    seen_.notify();
  }

  Mirror& mirror_;
  std::string reconciled_;  ///< the Application whose status it wrote last
  net::Signal seen_;
  net::Subscription receipts_;
};

net::Task<> await_departure(Mirror& mirror, StatusWitness& witness) {
  co_await await_workloads(mirror.client, mirror.ns(), false);
  co_await witness.await_silence();
}

}  // namespace

bool runs_argo_controller(const Value& object) {
  if (!has_controller(object)) return false;
  if (kind_of(object) == "Pod")
    return object["status"]["phase"] != "Succeeded" && object["status"]["phase"] != "Failed";
  return object["spec"]["replicas"].integer(1) > 0;
}

net::Task<std::optional<Diagnostic>> find_running_argo(kube::Client& hub, kube::Discovery& discovery, std::string ns,
                                                       bool may_ask) {
  std::vector<Value> workloads = co_await list_workloads(hub, ns);
  const bool is_installed_here = !workloads.empty();
  std::erase_if(workloads, std::not_fn(runs_argo_controller));
  if (!workloads.empty()) co_return describe_running(workloads, ns);
  if (is_installed_here || !may_ask) co_return std::nullopt;
  const std::string answered = co_await find_refreshed_application(hub, discovery, ns);
  if (answered.empty()) co_return std::nullopt;
  co_return Diagnostic{
      .message = fmt::format("Argo CD's controller still runs: it has just refreshed Application {}", answered),
      .hint = fmt::format("it is not in the namespace {}: stop its application and ApplicationSet controllers", ns)};
}

net::Task<> await_end_of_argo(kube::Client& hub, kube::Discovery& discovery, std::string ns) {
  net::Backoff delays(1s, 30s);
  for (std::string said; const auto running = co_await find_running_argo(hub, discovery, ns, true);) {
    if (std::exchange(said, running->hint) != running->hint)
      log_problem("{}, so drover waits ({}). --read-only runs beside it", running->message, running->hint);
    co_await net::pause(delays.next());
  }
}

net::Task<> run_unless_argo_returns(Mirror& mirror, std::function<net::Task<>()> start) {
  for (;;) {
    StatusWitness witness(mirror);
    co_await net::first_of(start(),
                           net::first_of(await_workloads(mirror.client, mirror.ns(), true), witness.await_write()));
    co_await net::first_of(keep_reading(mirror), await_departure(mirror, witness));
    log_event("Argo CD's controller has stopped, so drover goes on");
  }
}

}  // namespace drover::hub
