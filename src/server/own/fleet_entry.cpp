#include "server/own/fleet_entry.hpp"

#include <algorithm>
#include <cctype>

#include <re2/re2.h>

#include "base/digest.hpp"
#include "object/identity.hpp"
#include "server/own/rights.hpp"
#include "source/url.hpp"
#include "sync/health_causes.hpp"

namespace drover::server::own {
namespace {

using Health = sync::Health::Status;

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
  // Those of a failed connection, and a held change's token.
  static const RE2 numbers(R"(\b(?:(port |after )\d+|[0-9a-f]{12,})\b)");
  std::string cause = replace_word(message, server, "<address>");
  cause = replace_word(replace_word(cause, entry.name, "<application>"), entry.cluster, "<cluster>");
  RE2::GlobalReplace(&cause, numbers, R"(\1<n>)");
  cause = sync::generalize(cause, {});
  constexpr size_t id_length = 12;
  return {Digest::of(cause).hex().substr(0, id_length), std::move(message), std::move(cause), severity};
}

void add_problems(FleetEntry& entry, const Value& status, std::string_view server) {
  const auto add = [&](const std::string& message, Severity severity) {
    Problem problem = problem_of(source::without_credentials(message), severity, entry, server);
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

  // Without a cause, the message only names the kind that is being waited for, as in any rollout.
  static const RE2 plain_wait(R"(^[A-Z]\w+: )");
  const std::string why = status["health"]["message"].string();
  if (entry.health == Health::Degraded) add(why.empty() ? "degraded" : why, Severity::Error);
  if (entry.health == Health::Progressing && !why.empty() && !RE2::PartialMatch(why, plain_wait))
    add(why, Severity::Warning);
}

}  // namespace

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

FleetEntry FleetEntry::of(const Value& application, const fleet::Clusters& clusters, Time now) {
  const Value& destination = application["spec"]["destination"];
  const Value& status = application["status"];
  const std::string_view project = application["spec"]["project"].text();
  const Value& sync = status["sync"]["status"];
  const std::string name = listed_name(application, clusters.hub_namespace());
  // The hub's sets own nothing in another namespace.
  const std::string_view set = name == name_of(application) ? fleet::owning_set(application) : "";
  FleetEntry entry{.name = name,
                   .project = std::string(project.empty() ? "default" : project),
                   .set = std::string(set),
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
  add_problems(entry, status, cluster != nullptr ? std::string_view(cluster->server) : "");
  return entry;
}

}  // namespace drover::server::own
