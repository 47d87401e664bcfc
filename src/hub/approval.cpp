#include "hub/approval.hpp"

#include "sync/hub_reader.hpp"
#include "value/diagnostic.hpp"

namespace drover::hub {
namespace {

constexpr std::string_view advice = ". To go ahead: drover approve ";

}  // namespace

std::string hold_message(const Value& object, std::string_view reason, std::string_view token) {
  return fmt::format("{}{}{} ({})", reason, advice,
                     kind_of(object) == "ClusterInstance" ? fleet::key_of(object) : std::string(name_of(object)),
                     token);
}

bool is_approved(const Value& object, std::string_view token) {
  return !token.empty() && annotations_of(object)[approval_annotation].text() == token;
}

std::optional<HeldChange> held_change_of(const Value& object) {
  const std::string_view message = condition_of(object, held_condition)["message"].text();
  if (!message.ends_with(')')) return std::nullopt;
  std::string_view token = message.substr(message.rfind('(') + 1);
  token.remove_suffix(1);
  return HeldChange{std::string(message.substr(0, message.rfind(advice))), std::string(token)};
}

net::Task<std::string> approve(kube::Client& hub, std::string hub_namespace, std::string name) {
  // A site usually has a namespace of its own name.
  const std::string site_namespace = name.substr(0, name.find('/'));
  if (name.starts_with(hub_namespace + "/")) name.erase(0, hub_namespace.size() + 1);
  kube::Discovery discovery(hub);
  bool exists = false;
  for (const fleet::HubKind kind :
       {fleet::HubKind::ApplicationSet, fleet::HubKind::Application, fleet::HubKind::ClusterInstance}) {
    const bool is_site = kind == fleet::HubKind::ClusterInstance;
    const bool is_elsewhere = name.find('/') != std::string::npos;
    if (is_site ? exists : is_elsewhere && kind != fleet::HubKind::Application) continue;
    const auto collection = co_await sync::find_collection(discovery, kind, hub_namespace);
    if (!collection) continue;
    const std::string path = collection->resource.path(is_site || is_elsewhere ? site_namespace : hub_namespace,
                                                       name.substr(name.find('/') + 1));
    const Value object = co_await hub.find(path);
    exists = exists || !object.is_null();
    const std::optional<HeldChange> held = held_change_of(object);
    if (!held) continue;
    Value patch;
    patch.edit("metadata").edit("annotations").set(approval_annotation, held->token);
    co_await hub.patch(path, kube::Patch::Merge, patch);
    co_return held->reason;
  }
  if (exists) throw Error({}, "{} itself is holding nothing. Each Application has its own holds", name);
  throw Error({}, "the namespace {} has no Application or ApplicationSet {}, and no site has that name", hub_namespace,
              name);
}

}  // namespace drover::hub
