#include "hub/health_explainer.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "sync/health_causes.hpp"
#include "sync/json_words.hpp"

namespace drover::hub {
namespace {

/// When a whole fleet progresses, the questions must not slow the cluster that they are about.
constexpr Duration between_looks{50};

/// The entry that gives the application its health. A workload comes before what only points to one.
Value culprit_in(const Value& status) {
  Value culprit;
  for (const Value& resource : status["resources"].items()) {
    if (resource["health"]["status"] != status["health"]["status"] || resource["hook"].boolean()) continue;
    if (culprit.is_null() || (resource["group"] == "apps" && culprit["group"] != "apps")) culprit = resource;
  }
  return culprit;
}

}  // namespace

void HealthExplainer::postpone() {
  if (is_due()) put_off();
}

void HealthExplainer::put_off() {
  next_look_ = net::now() + looks_.next();
  has_turn_ = false;
}

void HealthExplainer::queue_at(ClusterLink& cluster) {
  if (std::exchange(has_turn_, true)) return;
  // The turns of applications that have recovered stay taken, so the queue needs a limit.
  if (cluster.next_look > net::now() + std::chrono::minutes(1)) return put_off();
  next_look_ = std::max(cluster.next_look, net::now());
  cluster.next_look = *next_look_ + between_looks;
}

net::Task<Value> HealthExplainer::explain(ClusterLink* cluster, Value status) {
  const Value health = status["health"]["status"];
  const bool is_ailing = health == "Progressing" || health == "Degraded";
  const Value culprit = health == "Healthy" || health == "Missing" ? Value() : culprit_in(status);
  if (culprit.is_null()) {
    *this = {};
    if (status["health"].contains("message")) status.edit("health").erase("message");
    co_return status;
  }

  const ObjectId id = sync::id_from(culprit);
  if (const Value subject = Value::list({to_string(id), health}); subject != subject_) {
    // After a restart the earlier message is still the best guess.
    const bool is_restart = subject_.is_null();
    *this = {};
    subject_ = subject;
    if (is_restart) cause_ = status["health"]["message"].text();
    if (is_ailing) next_look_ = net::now() + (health == "Degraded" ? Duration() : looks_.next());
  }
  const std::array names{id.name, id.ns, cluster == nullptr ? "" : cluster->name()};
  if (is_due() && health == "Progressing" && cluster != nullptr) queue_at(*cluster);
  if (is_due()) {
    put_off();
    try {
      if (cluster != nullptr) {
        const auto resource = co_await cluster->discovery.find(id.type, culprit["version"].string());
        if (resource) cause_ = sync::generalize(co_await sync::find_cause(*cluster, *resource, id), names);
      }
    } catch (const std::exception&) {
      // The next pass reports a cluster that is lost.
      put_off();
    }
  }

  const std::string own = sync::generalize(culprit["health"]["message"].text(), names);
  // A child's message is already in this form, and has the same cause.
  const bool is_child = id.type.is("argoproj.io", "Application") && !own.empty();
  const std::string fallback = is_child ? own : fmt::format("{}: {}", id.type.kind, own.empty() ? health.text() : own);
  status.edit("health").set("message", cause_.empty() || !is_ailing || is_child ? fallback : cause_);
  co_return status;
}

}  // namespace drover::hub
