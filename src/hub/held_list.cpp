#include "hub/held_list.hpp"

#include "base/gzip.hpp"
#include "base/text.hpp"
#include "hub/approval.hpp"
#include "hub/log.hpp"
#include "value/json.hpp"

namespace drover::hub {
namespace {

constexpr std::string_view format_version = "1";
constexpr std::string_view changes_key = "changes.json.gz";
constexpr size_t max_unpacked_bytes = size_t{128} << 20;

std::string list_name(const Value& holder) {
  return "drover-held-" + Digest::of(fleet::owner_name(holder)).hex().substr(0, 16);
}

Value stored_list(const fleet::HubObjects& hub, std::string_view hub_namespace, const Value& holder) {
  const Value* stored = hub.find(fleet::HubKind::ConfigMap, hub_namespace, list_name(holder));
  return stored == nullptr ? Value() : *stored;
}

Value to_config_map(const HeldList& list, std::string_view hub_namespace, const Value& holder) {
  Value changes = Value::list();
  for (size_t index = 0; index < list.changes.size(); ++index) {
    Value change = review::to_value(list.changes[index]);
    change.set("key", list.keys.at(index));
    changes.push_back(std::move(change));
  }
  Value metadata = Value::map({{"name", list_name(holder)}, {"namespace", hub_namespace}});
  // An owner in another namespace, or one that is being deleted in the foreground, would have it collected at once.
  if (namespace_of(holder) == hub_namespace && !is_terminating(holder)) {
    Value owner = controller_reference(holder);
    owner.erase("blockOwnerDeletion");
    metadata.set("ownerReferences", Value::list({owner}));
  }
  return Value::map(
      {{"apiVersion", "v1"},
       {"binaryData", Value::map({{changes_key, to_base64(gzip(to_json(changes)))}})},
       {"data", Value::map({{"format", format_version}, {"holder", fleet::owner_name(holder)}, {"token", list.token}})},
       {"kind", "ConfigMap"},
       {"metadata", metadata}});
}

/// Null unless the stored list is the one for this token.
Value stored_changes(const fleet::HubObjects& hub, std::string_view hub_namespace, const Value& holder,
                     std::string_view token) {
  const Value stored = stored_list(hub, hub_namespace, holder);
  if (stored["data"]["format"] != format_version || stored["data"]["token"] != token) return {};
  const auto text = gunzip(from_base64(stored["binaryData"][changes_key].text()).value_or(""), max_unpacked_bytes);
  return !text || text->size() > max_unpacked_bytes ? Value() : parse_json(*text);
}

}  // namespace

HeldList HeldList::of(const sync::ApplicationPlan& plan, std::string token) {
  HeldList list;
  for (const sync::Step& step : plan.steps) {
    if (step.hold.empty()) continue;
    list.keys.push_back(Consent::key_of(plan, step));
    list.changes.push_back({.verb = review::verb_of(step),
                            .id = step.id,
                            .forced_by = step.forced_by,
                            .takes_along = step.takes_along,
                            .held = step.hold});
  }
  if (!list.changes.empty()) list.token = std::move(token);
  return list;
}

HeldList HeldList::of(std::span<const Value> applications, std::string token) {
  HeldList list{std::move(token)};
  for (const Value& application : applications) {
    list.keys.emplace_back(uid_of(application));
    list.changes.push_back(
        {.verb = review::Verb::Delete, .id = ObjectId::of(application), .held = "the set no longer generates it"});
  }
  return list;
}

net::Task<> keep_held_list(Store& store, std::string hub_namespace, Value holder, HeldList list) {
  const Value stored = stored_list(store.objects(), hub_namespace, holder);
  if (stored["data"]["token"].text() == list.token) co_return;
  try {
    if (stored.is_map()) co_await store.remove(stored);
    if (!list.token.empty()) co_await store.create(to_config_map(list, hub_namespace, holder));
  } catch (const std::exception& error) {
    log_problem("{}: cannot store the list of what it holds: {}", fleet::owner_name(holder), error.what());
  }
}

std::optional<std::vector<review::Change>> find_held_list(const fleet::HubObjects& hub, std::string_view hub_namespace,
                                                          const Value& holder, std::string_view token) {
  const Value listed = stored_changes(hub, hub_namespace, holder, token);
  if (listed.is_null()) return std::nullopt;
  std::vector<review::Change> changes;
  changes.reserve(listed.size());
  for (const Value& change : listed.items()) changes.push_back(review::change_from(change));
  return changes;
}

std::map<std::string, Consent::Released> find_approved(const fleet::HubObjects& hub, std::string_view hub_namespace,
                                                       const Value& holder) {
  std::map<std::string, Consent::Released> approved;
  const std::string_view token = annotations_of(holder)[approval_annotation].text();
  const Value listed = token.empty() ? Value() : stored_changes(hub, hub_namespace, holder, token);
  for (const Value& stored : listed.items()) {
    // Earlier releases stored no keys.
    if (!stored.contains("key")) continue;
    review::Change change = review::change_from(stored);
    approved[stored["key"].string()] = {std::move(change.held), std::move(change.takes_along)};
  }
  return approved;
}

}  // namespace drover::hub
