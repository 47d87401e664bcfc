#include "server/own/fleet_entry.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/digest.hpp"
#include "base/text.hpp"

namespace drover::server::own {
namespace {

using Health = sync::Health::Status;

constexpr std::array<std::string_view, 3> sync_words{"Synced", "OutOfSync", "Unknown"};

Health health_named(std::string_view word) {
  for (const Health health :
       {Health::Healthy, Health::Suspended, Health::Progressing, Health::Missing, Health::Degraded}) {
    if (sync::to_string(health) == word) return health;
  }
  return Health::Unknown;
}

/// Only where no letter or digit adjoins it, so that the cluster "a1" is not found in "data1" or "a10".
std::string replace_word(std::string_view text, std::string_view word, std::string_view with) {
  const auto is_boundary = [&](size_t at) {
    return at >= text.size() || !std::isalnum(static_cast<uint8_t>(text[at]));
  };
  std::string result;
  size_t copied = 0;
  for (size_t at = text.find(word); !word.empty() && at != std::string_view::npos; at = text.find(word, at + 1)) {
    if (at < copied || (at > 0 && !is_boundary(at - 1)) || !is_boundary(at + word.size())) continue;
    result.append(text.substr(copied, at - copied)).append(with);
    copied = at + word.size();
  }
  return result.append(text.substr(copied));
}

Problem problem_of(std::string message, Severity severity, const FleetEntry& entry, std::string_view server) {
  // Addresses, the suffixes that Kubernetes generates, tokens, times and counts.
  static const RE2 particular(R"(\b(\d+\.\d+\.\d+\.\d+(:\d+)?|port \d+|[0-9a-f]{12,}|\d{4}-\d\d-\d\dT[\d:]+Z|)"
                              R"(\d+ (ms|milliseconds)|\d+ of \d+|\d+/\d+)\b|)"
                              R"(-[b-df-hj-np-tv-xz24-9]{8,10}(-[b-df-hj-np-tv-xz24-9]{5})?\b)");
  std::string cause = replace_word(message, server, "…");
  cause = replace_word(replace_word(cause, entry.name, "…"), entry.cluster, "…");
  RE2::GlobalReplace(&cause, particular, "…");
  constexpr size_t id_length = 12;
  return {Digest::of(cause).hex().substr(0, id_length), std::move(message), std::move(cause), severity};
}

bool is_workload(const Value& resource) {
  const Value& kind = resource["kind"];
  return resource["group"] == "apps" && (kind == "Deployment" || kind == "StatefulSet" || kind == "DaemonSet");
}

void add_problems(FleetEntry& entry, const Value& status, std::string_view server, std::string_view pod_fault) {
  const auto add = [&](std::string message, Severity severity) {
    Problem problem = problem_of(std::move(message), severity, entry, server);
    if (std::ranges::count(entry.problems, problem.id, &Problem::id) == 0) entry.problems.push_back(std::move(problem));
  };
  for (const Value& condition : status["conditions"].items()) {
    add(condition["message"].string(),
        condition["type"].text().ends_with("Error") ? Severity::Error : Severity::Warning);
  }
  const Value& operation = status["operationState"];
  const bool has_failed = operation["phase"] == "Failed" || operation["phase"] == "Error";
  if (has_failed && entry.sync != SyncState::Synced && entry.problems.empty())
    add(operation["message"].string(), Severity::Error);

  // What an unreachable cluster said last is no longer news.
  if (entry.health != Health::Progressing && entry.health != Health::Degraded) return;
  for (const Value& resource : status["resources"].items()) {
    const Value& health = resource["health"];
    const bool is_degraded = health["status"] == "Degraded";
    if (!entry.ailing && is_workload(resource) && (is_degraded || health["status"] == "Progressing")) {
      entry.ailing = {{"apps", resource["kind"].string()}, resource["namespace"].string(), resource["name"].string()};
      entry.ailing_since = parse_time(status["health"]["lastTransitionTime"].text()).value_or(Time());
      if (!pod_fault.empty()) {
        add(std::string(pod_fault), Severity::Error);
        continue;
      }
    }
    if (!is_degraded) continue;
    const std::string_view why = health["message"].text();
    add(fmt::format("{} {} is degraded{}{}", resource["kind"].text(), resource["name"].text(), why.empty() ? "" : ": ",
                    why),
        Severity::Error);
  }
}

}  // namespace

std::string_view to_string(SyncState state) {
  return sync_words.at(static_cast<size_t>(state));
}

const fleet::Cluster* cluster_at(const Value& destination, const fleet::Clusters& clusters) {
  const std::string_view name = destination["name"].text();
  return name.empty() ? clusters.at_server(destination["server"].text()) : clusters.named(name);
}

std::string_view cluster_name_at(const Value& destination, const fleet::Clusters& clusters) {
  if (const fleet::Cluster* cluster = cluster_at(destination, clusters)) return cluster->name;
  const std::string_view name = destination["name"].text();
  const std::string_view server = destination["server"].text();
  // An address may hold a password before its host.
  return !name.empty() ? name : server.empty() ? "(none)" : server.substr(server.rfind('@') + 1);
}

FleetEntry FleetEntry::of(const Value& application, const fleet::Clusters& clusters, std::string_view pod_fault,
                          Time now) {
  const Value& destination = application["spec"]["destination"];
  const Value& status = application["status"];
  const std::string_view project = application["spec"]["project"].text();
  const Value& sync = status["sync"]["status"];
  FleetEntry entry{.name = std::string(name_of(application)),
                   .project = std::string(project.empty() ? "default" : project),
                   .set = std::string(fleet::owning_set(application)),
                   .cluster = std::string(cluster_name_at(destination, clusters)),
                   .labels = labels_of(application),
                   .destination = destination,
                   .health = health_named(status["health"]["status"].text()),
                   .sync = sync == "Synced"      ? SyncState::Synced
                           : sync == "OutOfSync" ? SyncState::OutOfSync
                                                 : SyncState::Unknown,
                   .hold = fleet::hold_on(application, now)};
  entry.pattern = replace_word(entry.name, entry.cluster, "*");
  if (entry.pattern == entry.name || entry.pattern == "*") entry.pattern.clear();
  const fleet::Cluster* cluster = cluster_at(destination, clusters);
  add_problems(entry, status, cluster != nullptr ? std::string_view(cluster->server) : "", pod_fault);
  return entry;
}

std::string fault_of_pod(const Value& pod) {
  for (const std::string_view list : {"initContainerStatuses", "containerStatuses"}) {
    for (const Value& container : pod["status"][list].items()) {
      const Value& waiting = container["state"]["waiting"];
      const Value& reason = waiting["reason"];
      const std::string_view message = waiting["message"].text();
      // The kubelet alternates between the first two.
      if (reason == "ErrImagePull" || reason == "ImagePullBackOff" || reason == "InvalidImageName") {
        const bool is_absent = contains(message, "not found") || contains(message, "manifest unknown");
        return fmt::format("image {} {}", container["image"].text(), is_absent ? "not found" : "cannot be pulled");
      }
      if (reason == "CrashLoopBackOff") return fmt::format("container {} keeps crashing", container["name"].text());
      if (reason.text().ends_with("Error"))
        return fmt::format("container {} cannot start: {}", container["name"].text(), message);
    }
  }
  const Value& scheduled = condition_of(pod, "PodScheduled");
  return scheduled["reason"] == "Unschedulable" ? "Pods cannot be scheduled: " + scheduled["message"].string() : "";
}

}  // namespace drover::server::own
