#include "sync/health_causes.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.hpp"
#include "sync/diff.hpp"
#include "sync/health_rules.hpp"

namespace drover::sync {
namespace {

using health_rules::holds;

std::string_view time_of(const Value& event) {
  return std::max(
      {event["lastTimestamp"].text(), event["eventTime"].text(), event["series"]["lastObservedTime"].text()});
}

/// The latest with one of these reasons, or with any. Null if there is none.
Value latest(std::span<const Value> events, std::initializer_list<std::string_view> reasons) {
  Value found;
  for (const Value& event : events) {
    const bool counts = std::empty(reasons) || std::ranges::count(reasons, event["reason"].text()) > 0;
    if (counts && time_of(event) >= time_of(found)) found = event;
  }
  return found;
}

/// The container's state says only that it backs off, most of the time. Its Events remember why.
std::string pull_failure(const Value& container, std::span<const Value> events) {
  static const RE2 absent("(?i)not ?found|manifest unknown|name unknown");
  static const RE2 denied("(?i)unauthorized|denied|forbidden|authentication required|authorization failed");
  static const RE2 limited("(?i)toomanyrequests|too many requests|rate limit");
  static const RE2 unreachable("(?i)no such host|timeout|connection refused|unreachable|x509");
  const std::string_view image = container["image"].text();
  std::string reports = container["state"]["waiting"]["message"].string();
  for (const Value& event : events) {
    if (event["reason"] == "Failed" && contains(event["message"].text(), image)) reports += event["message"].text();
  }
  reports = replace_all(reports, image, "");
  const std::string_view what = RE2::PartialMatch(reports, denied)        ? "no access to image"
                                : RE2::PartialMatch(reports, absent)      ? "image not found"
                                : RE2::PartialMatch(reports, limited)     ? "registry limits pulls of image"
                                : RE2::PartialMatch(reports, unreachable) ? "registry out of reach for image"
                                                                          : "cannot pull image";
  return fmt::format("{}: {}", what, image);
}

/// What a container wrote as it ended is left out, as that may be anything.
std::string cause_in_container(const Value& container, std::span<const Value> events) {
  const Value& waiting = container["state"]["waiting"];
  const std::string_view reason = waiting["reason"].text();
  const std::string_view name = container["name"].text();
  if (reason == "ErrImagePull" || reason == "ImagePullBackOff") return pull_failure(container, events);
  if (reason == "InvalidImageName") return fmt::format("invalid image name: {}", container["image"].text());
  if (reason.starts_with("Err") || reason.ends_with("Error")) {
    return fmt::format("container {} cannot start: {}", name, waiting["message"].text());
  }
  const Value& end = container[container["state"].contains("terminated") ? "state" : "lastState"]["terminated"];
  if (container["ready"].boolean() || end.is_null()) return "";
  if (end["reason"] == "OOMKilled") return fmt::format("container {} runs out of memory", name);
  if (end["exitCode"] == 0 && reason != "CrashLoopBackOff") return "";
  return fmt::format("container {} exits with code {}", name, end["exitCode"].integer());
}

/// From "0/3 nodes are available: 1 Insufficient cpu, 2 node(s) had untolerated taint. preemption: ...".
std::string why_unschedulable(std::string_view report) {
  static const RE2 frame(R"(^0/\d+ nodes are available: |\. (no new claims to deallocate, )?preemption:.*|\.$)");
  static const RE2 counts(R"((^|, )\d+ )");
  std::string text(report);
  RE2::GlobalReplace(&text, frame, "");
  RE2::GlobalReplace(&text, counts, R"(\1)");
  std::set<std::string_view> reasons;
  for (const std::string_view reason : split(text, ',')) reasons.insert(trim(reason));
  return fmt::format("no node fits: {}", fmt::join(reasons, ", "));
}

/// In kubectl's syntax. A DeploymentConfig's is a plain map.
std::string selector_of(const Value& object) {
  const Value& selector = object["spec"]["selector"];
  std::vector<std::string> terms;
  for (const auto& [key, value] : (selector.contains("matchLabels") ? selector["matchLabels"] : selector).entries()) {
    if (value.is_string()) terms.push_back(fmt::format("{}={}", key.text(), value.text()));
  }
  for (const Value& term : selector["matchExpressions"].items()) {
    std::vector<std::string_view> values;
    for (const Value& value : term["values"].items()) values.push_back(value.text());
    const std::string_view key = term["key"].text();
    terms.push_back(values.empty()
                        ? fmt::format("{}{}", term["operator"] == "Exists" ? "" : "!", key)
                        : fmt::format("{} {} ({})", key, to_lower(term["operator"].text()), fmt::join(values, ",")));
  }
  return fmt::format("{}", fmt::join(terms, ","));
}

/// Empty where drover may not look.
net::Task<Value> read_items(Session& session, std::string path) {
  try {
    co_return (co_await session.client.get(std::move(path)))["items"];
  } catch (const kube::ApiError& error) {
    if (error.code != 403) throw;
  }
  co_return Value();
}

net::Task<Value> warnings_about(Session& session, const Value& object) {
  const kube::Resource events{{"", "Event"}, "v1", "events"};
  const std::string fields = fmt::format("type=Warning,involvedObject.uid={}", uid_of(object));
  return read_items(session,
                    fmt::format("{}?fieldSelector={}", events.path(namespace_of(object)), net::url_escape(fields)));
}

net::Task<std::string> cause_in_pods(Session& session, const Value& workload) {
  constexpr size_t most_examined = 3;
  Value pods = Value::list({workload});
  if (kind_of(workload) != "Pod") {
    const std::string selector = selector_of(workload);
    if (selector.empty() || !workload["spec"].contains("template")) co_return "";
    const kube::Resource resource{{"", "Pod"}, "v1", "pods"};
    pods = co_await read_items(session, fmt::format("{}?limit=500&labelSelector={}",
                                                    resource.path(namespace_of(workload)), net::url_escape(selector)));
  }
  std::vector<Value> ailing(pods.items().begin(), pods.items().end());
  std::erase_if(ailing, [](const Value& pod) {
    return is_terminating(pod) || pod["status"]["phase"] == "Succeeded" || holds(condition_of(pod, "Ready"));
  });
  // Those that show their trouble come first, and of them the newest, which have the present template.
  std::ranges::sort(ailing, std::greater(), [](const Value& pod) {
    return std::pair(!cause_in_pod(pod, {}).empty(), pod["metadata"]["creationTimestamp"].text());
  });
  for (const Value& pod : std::span(ailing).first(std::min(ailing.size(), most_examined))) {
    const Value events = co_await warnings_about(session, pod);
    if (std::string cause = cause_in_pod(pod, events.items()); !cause.empty()) co_return cause;
  }
  co_return "";
}

}  // namespace

std::string generalize(std::string_view text, std::span<const std::string> names) {
  constexpr size_t longest = 300;
  struct Rule {
    RE2 pattern;
    const char* replacement;
  };
  static const Rule rules[] = {
      {R"(\d+ of \d+ Pods are)", "not all Pods are"},
      {R"((Error creating: |create Pod .* failed error: )?pods "[^"]*" is forbidden)", "Pods are refused"},
      {R"(, requested: .*)", ""},
      {R"(\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b)", "<id>"},
      {R"(\b\d{1,3}(\.\d{1,3}){3}(:\d+)?\b)", "<address>"},
      {R"(\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?Z?)", "<time>"},
      {R"(\s+)", " "},
  };
  std::string result(text);
  for (const Rule& rule : rules) RE2::GlobalReplace(&result, rule.pattern, rule.replacement);
  for (const std::string& name : names) {
    if (name.empty() || !contains(result, name)) continue;
    RE2::GlobalReplace(&result, RE2(fmt::format(R"((^|[\s"'(]){}($|[\s"'),]))", RE2::QuoteMeta(name))),
                       R"(\1<name>\2)");
  }
  if (result.size() > longest) result.resize(std::min(result.rfind(' ', longest), result.size()));
  return std::string(trim(result));
}

std::string cause_in_pod(const Value& pod, std::span<const Value> events) {
  const Value& status = pod["status"];
  for (const std::string_view list : {"initContainerStatuses", "containerStatuses"}) {
    for (const Value& container : status[list].items()) {
      if (std::string cause = cause_in_container(container, events); !cause.empty()) return cause;
    }
  }
  if (const Value& scheduled = condition_of(pod, "PodScheduled"); scheduled["reason"] == "Unschedulable") {
    return why_unschedulable(scheduled["message"].text());
  }
  if (status["reason"] == "Evicted") return "Pods are evicted";
  if (status["phase"] == "Running") {
    const Value probe = latest(events, {"Unhealthy"});
    const std::string_view report = probe["message"].text();
    return probe.is_null() ? "" : to_lower(report.substr(0, report.find(' '))) + " probe fails";
  }
  const Value event = latest(events, {"FailedMount", "FailedAttachVolume", "FailedCreatePodSandBox"});
  if (event["reason"] == "FailedCreatePodSandBox") return "the node cannot set up the Pod's network or sandbox";
  const std::string_view report = event["message"].text();
  return event.is_null() ? "" : fmt::format("cannot mount a volume: {}", trim(report.substr(report.rfind(':') + 1)));
}

net::Task<std::string> find_cause(Session& session, kube::Resource resource, ObjectId id) {
  const Value object = co_await session.client.find(resource.path(id.ns, id.name));
  if (object.is_null() || is_terminating(object)) co_return "";
  std::string cause = co_await cause_in_pods(session, object);
  if (const Value& refusal = condition_of(object, "ReplicaFailure"); cause.empty() && holds(refusal)) {
    cause = refusal["message"].text();
  }
  // A custom resource says in its status what is wrong now, and its Events may be an hour old.
  if (cause.empty() && health_rules::for_built_in(id.type) != nullptr && !id.ns.empty() &&
      id.type.group != "autoscaling") {
    const Value events = co_await warnings_about(session, object);
    cause = latest(events.items(), {})["message"].text();
  }
  co_return redact_text(cause, object);
}

}  // namespace drover::sync
