#include "sync/takeover.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/text.hpp"
#include "sync/argo_marks.hpp"
#include "sync/fingerprint.hpp"

namespace drover::sync {
namespace {

/// Whether two sets in FieldsV1 notation have a member in common.
bool overlap(const Value& ours, const Value& theirs) {
  return std::ranges::any_of(ours.entries(), [&](const Entry& field) {
    const Value* other = theirs.find(field.key.text());
    return other != nullptr && ((field.value.empty() && other->empty()) || overlap(field.value, *other));
  });
}

bool is_predecessor(const Value& entry, const Value& object) {
  const std::string_view manager = entry["manager"].text();
  if (manager == kube::field_manager || entry["subresource"] == "status") return false;
  const auto is_named = [&](std::string_view name) { return trim(name) == manager; };
  const bool may_retire =
      is_delivery_tool(manager) || manager == argo_manager || manager == "siteconfig-controller" ||
      std::ranges::any_of(split(annotations_of(object)[takes_over_annotation].text(), ','), is_named);
  return may_retire && overlap(owned_fields(object), entry["fieldsV1"]);
}

Value retirement_of_predecessors(const Value& object) {
  Value metadata = Value::map({{"resourceVersion", object["metadata"]["resourceVersion"]}});
  for (const Value& entry : object["metadata"]["managedFields"].items()) {
    if (!is_predecessor(entry, object)) metadata.edit("managedFields").push_back(entry);
  }
  // It would keep a copy of every field, a Secret's values too, long after they have left Git.
  const bool is_declared =
      owned_fields(object)["f:metadata"]["f:annotations"].contains(fmt::format("f:{}", last_applied_annotation));
  if (annotations_of(object).contains(last_applied_annotation) && !is_declared) {
    metadata.edit("annotations").set(last_applied_annotation, {});
  }
  return Value::map({{"metadata", metadata}});
}

}  // namespace

bool is_delivery_tool(std::string_view manager) {
  // Terraform's typed resources go by "HashiCorp", and the server's own name for whoever came before it kept track.
  constexpr std::array<std::string_view, 4> names{"Terraform", "HashiCorp", "helm", "before-first-apply"};
  return std::ranges::count(names, manager) > 0 || manager.starts_with("kubectl") ||
         manager.starts_with("terraform-provider-");
}

std::set<std::string> predecessors_of(const Value& applied) {
  std::set<std::string> managers;
  for (const Value& entry : applied["metadata"]["managedFields"].items()) {
    if (is_predecessor(entry, applied)) managers.insert(entry["manager"].string());
  }
  return managers;
}

std::string describe_takeover(const Value& applied) {
  const std::set<std::string> managers = predecessors_of(applied);
  return managers.empty() ? "" : fmt::format("takes over from {}", fmt::join(managers, ", "));
}

net::Task<Value> take_over(kube::Client& client, std::string path, Value applied) {
  constexpr int most_tries = 20;
  for (int tries = 1; !predecessors_of(applied).empty(); ++tries) {
    try {
      co_return co_await client.patch(path, kube::Patch::Merge, retirement_of_predecessors(applied));
    } catch (const kube::ApiError& error) {
      // Its controller is likely to answer the apply with a status.
      if (!error.conflict() || tries == most_tries) throw;
    }
    applied = co_await client.get(path);
  }
  co_return applied;
}

}  // namespace drover::sync
