#include "sync/mending.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "value/patch.hpp"

namespace drover::sync {
namespace {

std::string_view strategy_field(const Value& workload) {
  return kind_of(workload) == "Deployment" ? "strategy" : "updateStrategy";
}

/// The server's default for `rollingUpdate` belongs to nobody, so no apply removes it, and other strategies forbid it.
Value without_rolling_update(const Value& desired, const Value& live) {
  const std::string_view field = strategy_field(desired);
  const Value& wanted = desired["spec"][field];
  const bool leaves_it =
      wanted["type"].is_string() && wanted["type"] != "RollingUpdate" && wanted["rollingUpdate"].is_null();
  Value patch;
  if (group_of(desired) == "apps" && leaves_it && live["spec"][field]["rollingUpdate"].is_map())
    patch.edit("spec").set(field, Value::map({{"rollingUpdate", Value()}, {"type", wanted["type"]}}));
  return patch;
}

/// An apply converts the object to each version that its managers once used, and a CRD may have dropped one since.
Value with_managers_in_version(const Value& desired, const Value& live, std::string_view refusal) {
  Value entries = live["metadata"]["managedFields"];
  for (Value& entry : entries.edit_items()) {
    if (refusal.ends_with(entry["apiVersion"].text())) entry.set("apiVersion", desired["apiVersion"]);
  }
  Value patch;
  if (!entries.empty() && entries != live["metadata"]["managedFields"])
    patch.edit("metadata").set("managedFields", entries);
  return patch;
}

}  // namespace

Value mending_for(const kube::ApiError& refusal, const Value& desired, const Value& live) {
  Value patch;
  if (refusal.code == 422 && contains(refusal.what(), ".rollingUpdate: "))
    patch = without_rolling_update(desired, live);
  if (contains(refusal.what(), "invalid group/version"))
    patch = with_managers_in_version(desired, live, refusal.what());
  if (patch.is_map()) patch.edit("metadata").set("uid", uid_of(live));
  return patch;
}

net::Task<Value> predict_mended(kube::Client& client, std::string path, Value desired, Value live, Value mending) {
  if (!mending.contains("spec")) co_return Value();
  const std::string_view field = strategy_field(desired);
  desired.edit("spec").edit(field).set("type", live["spec"][field]["type"]);
  co_return merge_patch(co_await client.apply(std::move(path), std::move(desired), true), mending);
}

net::Task<Value> disown_mending(kube::Client& client, std::string path, Value applied) {
  constexpr int most_tries = 20;
  const auto is_mender = [](const Value& entry) {
    const Value& spec = entry["fieldsV1"]["f:spec"];
    return entry["manager"] == "drover-controller" &&
           (spec.contains("f:strategy") || spec.contains("f:updateStrategy"));
  };
  for (int tries = 1; group_of(applied) == "apps"; ++tries) {
    Value entries = applied["metadata"]["managedFields"];
    if (std::erase_if(entries.edit_items(), is_mender) == 0) break;
    const Value metadata =
        Value::map({{"managedFields", entries}, {"resourceVersion", applied["metadata"]["resourceVersion"]}});
    try {
      co_return co_await client.patch(path, kube::Patch::Merge, Value::map({{"metadata", metadata}}));
    } catch (const kube::ApiError& error) {
      if (!error.conflict() || tries == most_tries) throw;
    }
    applied = co_await client.get(path);
  }
  co_return applied;
}

}  // namespace drover::sync
