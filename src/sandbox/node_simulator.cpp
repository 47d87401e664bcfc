#include "sandbox/node_simulator.hpp"

#include <map>

#include <fmt/core.h>

#include "kube/watch.hpp"

namespace drover::sandbox {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view outcome_annotation = "sandbox.drover.io/outcome";

/// What is to become of the Pod: "fail", "hang", "no-image", or anything else for the usual.
std::string_view outcome_of(const Value& pod) {
  return annotations_of(pod)[outcome_annotation].text();
}

Value container_statuses(const Value& containers, bool finished, bool fails, const std::string& time) {
  Value statuses = Value::list();
  for (const Value& container : containers.items()) {
    const bool done = finished && container["restartPolicy"] != "Always";
    const Value ended = Value::map({{"exitCode", fails ? 1 : 0},
                                    {"reason", fails ? "Error" : "Completed"},
                                    {"startedAt", time},
                                    {"finishedAt", time}});
    statuses.push_back(Value::map({
        {"name", container["name"]},
        {"image", container["image"]},
        {"imageID", "simulated"},
        {"ready", !done},
        {"restartCount", 0},
        {"state",
         done ? Value::map({{"terminated", ended}}) : Value::map({{"running", Value::map({{"startedAt", time}})}})},
    }));
  }
  return statuses;
}

Value status_without_image(const Value& spec) {
  Value status = Value::map({{"phase", "Pending"}});
  for (const Value& container : spec["containers"].items()) {
    const Value waiting =
        Value::map({{"message", fmt::format("Simulated: the image {} was not found.", container["image"].text())},
                    {"reason", "ErrImagePull"}});
    status.edit("containerStatuses")
        .push_back(Value::map({{"name", container["name"]},
                               {"image", container["image"]},
                               {"imageID", ""},
                               {"ready", false},
                               {"restartCount", 0},
                               {"state", Value::map({{"waiting", waiting}})}}));
  }
  return status;
}

Value simulated_status(const Value& pod) {
  const Value& spec = pod["spec"];
  if (outcome_of(pod) == "no-image") return status_without_image(spec);
  const bool finished = spec["restartPolicy"] != "Always" && outcome_of(pod) != "hang";
  const bool fails = finished && outcome_of(pod) == "fail";
  const std::string time = format_time(current_time());
  Value conditions;
  for (const std::string_view type : {"PodScheduled", "Initialized", "ContainersReady", "Ready"}) {
    const bool holds = !finished || !type.ends_with("Ready");
    conditions.push_back(
        Value::map({{"type", type}, {"status", holds ? "True" : "False"}, {"lastTransitionTime", time}}));
  }
  return Value::map({{"phase", fails      ? "Failed"
                               : finished ? "Succeeded"
                                          : "Running"},
                     {"message", "Simulated: no containers run in the sandbox."},
                     {"startTime", time},
                     {"conditions", conditions},
                     {"initContainerStatuses", container_statuses(spec["initContainers"], true, false, time)},
                     {"containerStatuses", container_statuses(spec["containers"], finished, fails, time)}});
}

class Simulator {
 public:
  explicit Simulator(kube::Connection cluster) : client_(std::move(cluster)) {}

 private:
  void notice(const Value& pod) {
    const Value& phase = pod["status"]["phase"];
    const bool may_end = phase == "Running" && pod["spec"]["restartPolicy"] != "Always" && outcome_of(pod) != "hang";
    if (!is_terminating(pod) && phase != "Pending" && !may_end) return;
    // Each step causes the event for the next, so a Pod needs only its latest step under way.
    steps_.erase(ObjectId::of(pod));
    steps_[ObjectId::of(pod)].spawn(persist(pod));
  }

  net::Task<> persist(Value pod) {
    for (net::Backoff backoff(200ms, 5s);; co_await net::pause(backoff.next())) {
      try {
        co_return co_await advance(pod);
      } catch (const std::exception& error) {
        fmt::print(stderr, "{}: {}\n", to_string(ObjectId::of(pod)), error.what());
      }
    }
  }

  net::Task<> advance(const Value& pod) {
    const std::string path = pods_.path_of(pod);
    if (is_terminating(pod)) {
      co_await client_.remove(path, std::string(uid_of(pod)), Value::map({{"gracePeriodSeconds", 0}}));
    } else if (pod["spec"]["nodeName"].is_string()) {
      co_await client_.patch(path + "/status", kube::Patch::Merge, Value::map({{"status", simulated_status(pod)}}));
    } else {
      if (nodes_.empty()) nodes_ = co_await client_.list({{"", "Node"}, "v1", "nodes", false}, {.metadata_only = true});
      Value binding = Value::map({{"apiVersion", "v1"}, {"kind", "Binding"}});
      binding.edit("metadata").set("name", name_of(pod));
      binding.edit("target").set("name", choose_node(pod));
      co_await client_.create(path + "/binding", binding);
    }
  }

  Value choose_node(const Value& pod) {
    // A DaemonSet names its Pod's node in this way.
    const Value& required = pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    for (const Value& term : required["nodeSelectorTerms"].items()) {
      for (const Value& field : term["matchFields"].items()) {
        if (field["operator"] == "In" && !field["values"].empty()) return field["values"].items().front();
      }
    }
    if (nodes_.empty()) throw std::runtime_error("the cluster has no Nodes");
    return name_of(nodes_[turn_++ % nodes_.size()]);
  }

  const kube::Resource pods_{{"", "Pod"}, "v1", "pods"};
  kube::Client client_;
  std::vector<Value> nodes_;
  size_t turn_ = 0;
  std::map<ObjectId, net::Scope> steps_;
  kube::Watch watch_{client_,
                     pods_,
                     {},
                     {.changed = [this](const Value& pod) { notice(pod); },
                      .removed = [this](const ObjectId& id) { steps_.erase(id); }}};
};

}  // namespace

net::Task<> simulate_nodes(kube::Connection cluster) {
  const Simulator simulator(std::move(cluster));
  net::Signal never;
  co_await never.wait();
}

}  // namespace drover::sandbox
