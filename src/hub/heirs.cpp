#include "hub/heirs.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "fleet/appset/succession.hpp"
#include "hub/lineage.hpp"

namespace drover::hub {
namespace {

using fleet::HubKind;

/// As far as can be said without its render.
bool may_be_parent(const Value& application, const fleet::Clusters& clusters) {
  if (application["spec"]["destination"]["namespace"] != clusters.hub_namespace() && !has_children(application))
    return false;
  return clusters.destination_id(application) == fleet::hub_name;
}

}  // namespace

void Heirs::tell() {
  if (std::exchange(is_awaited_, false)) changed_();
}

void Heirs::expect(const sync::Delivery& delivery) {
  if (!delivery.target.cluster.is_hub) return;
  std::vector<Value> children;
  for (const Value& object : delivery.rendered.objects) {
    const std::optional<HubKind> kind = fleet::hub_kind(object);
    if (kind == HubKind::Application || kind == HubKind::ApplicationSet)
      children.push_back(fleet::with_default_namespace(object, delivery.target.application.destination_namespace));
  }
  if (children.empty()) return forget(delivery.key());
  pending_[delivery.key()] = std::move(children);
  tell();
}

void Heirs::narrow(const sync::ApplicationPlan& plan) {
  const auto known = pending_.find(plan.key);
  if (known == pending_.end()) return;
  std::optional<std::vector<Value>>& children = known->second;
  if (!children) return;
  std::set<ObjectId> coming;
  for (const sync::Step& step : plan.steps) {
    if (step.comes_from_git()) coming.insert(step.id);
  }
  const auto is_delivered = [&](const Value& child) {
    if (kind_of(child) != "ApplicationSet" || coming.contains(ObjectId::of(child))) return false;
    return store_.objects().find(HubKind::ApplicationSet, namespace_of(child), name_of(child)) != nullptr;
  };
  if (std::erase_if(*children, is_delivered) > 0) tell();
}

void Heirs::forget(const std::string& key) {
  if (pending_.erase(key) > 0) tell();
}

std::map<std::string, std::string> Heirs::awaited_by(std::span<const Value> going, const fleet::Clusters& clusters,
                                                     std::string_view parent) {
  std::map<std::string, std::string> heirs;
  if (going.empty()) return heirs;
  const fleet::HubObjects& hub = store_.objects();
  std::set<std::string> keys;
  for (const Value& application : going) keys.insert(fleet::key_of(application));

  std::string of_any;
  for (const auto& [key, children] : pending_) {
    const Value* stored = hub.find(HubKind::Application, key.substr(0, key.find('/')), key.substr(key.find('/') + 1));
    if (key == parent || keys.contains(key) || stored == nullptr || is_terminating(*stored)) continue;
    if (!children) {
      if (may_be_parent(*stored, clusters)) of_any = fmt::format("Application {}, which has yet to be rendered", key);
      continue;
    }
    for (const Value& child : *children) {
      const HubKind kind = kind_of(child) == "Application" ? HubKind::Application : HubKind::ApplicationSet;
      const Value* earlier = hub.find(kind, namespace_of(child), name_of(child));
      const auto describe = [&, &owner = key] {
        return fmt::format("{} {}, which Application {} has yet to deliver", kind_of(child), name_of(child), owner);
      };
      if (kind == HubKind::Application) {
        if (keys.contains(fleet::key_of(child)))
          heirs[fleet::key_of(child)] = fmt::format("Application {}, which has yet to deliver it", key);
        if (earlier == nullptr && may_be_parent(child, clusters)) of_any = describe();
      } else if (earlier == nullptr || (*earlier)["spec"] != child["spec"]) {
        for (const Value& application : going) {
          if (fleet::owning_set(application) != name_of(child) && fleet::may_generate(child, name_of(application)))
            heirs[fleet::key_of(application)] = describe();
        }
      }
    }
  }
  for (const std::string& key : keys) {
    if (!of_any.empty()) heirs.try_emplace(key, of_any);
  }
  is_awaited_ = is_awaited_ || !heirs.empty();
  return heirs;
}

/// In words, a set that has yet to generate, or has taken the Application since it was read.
std::string Heirs::late_set_for(const Value& application) const {
  const fleet::HubObjects& hub = store_.objects();
  const Value* stored = hub.find(HubKind::Application, namespace_of(application), name_of(application));
  const bool was_taken = stored != nullptr && fleet::owning_set(*stored) != fleet::owning_set(application);
  for (const Value& set : hub.all(HubKind::ApplicationSet, namespace_of(application))) {
    if (is_terminating(set) || !fleet::may_generate(set, name_of(application))) continue;
    if (was_taken || !sets_.has_generated(set)) return fmt::format("ApplicationSet {}", name_of(set));
  }
  return "";
}

void Heirs::spare(sync::ApplicationPlan& plan, const fleet::Clusters& clusters) {
  const auto goes = [](const sync::Step& step) {
    return step.action == sync::Action::Delete && step.id.type.is("argoproj.io", "Application");
  };
  std::vector<Value> going;
  for (const sync::Step& step : plan.steps) {
    if (goes(step)) going.push_back(step.live);
  }
  const std::map<std::string, std::string> heirs = awaited_by(going, clusters, plan.key);
  for (sync::Step& step : plan.steps) {
    if (!goes(step) || !step.hold.empty()) continue;
    const auto awaited = heirs.find(fleet::key_of(step.live));
    const std::string heir = awaited != heirs.end() ? awaited->second : late_set_for(step.live);
    if (!heir.empty()) step.hold = "it may have moved to " + heir;
  }
}

}  // namespace drover::hub
