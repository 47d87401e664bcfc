#include "review/plan_codec.hpp"

#include "review/json_words.hpp"

namespace drover::review {
namespace {

using sync::Step;

constexpr std::array<std::string_view, 7> actions{"keep", "create", "update", "delete", "retain", "await", "release"};
constexpr std::array<std::string_view, 3> propagations{"foreground", "background", "orphan"};

// The members that are stored as they are, by their keys.
constexpr std::array step_flags{
    std::pair("tracked", &Step::tracked),   std::pair("onlyIfAbsent", &Step::only_if_absent),
    std::pair("repeated", &Step::repeated), std::pair("drift", &Step::drift),
    std::pair("whole", &Step::whole),       std::pair("isHook", &Step::is_hook)};
constexpr std::array step_texts{std::pair("hold", &Step::hold), std::pair("note", &Step::note)};
constexpr std::array step_lists{std::pair("yielded", &Step::yielded), std::pair("removed", &Step::removed),
                                std::pair("forcedBy", &Step::forced_by), std::pair("takesAlong", &Step::takes_along)};
constexpr std::array step_objects{std::pair("desired", &Step::desired), std::pair("live", &Step::live),
                                  std::pair("predicted", &Step::predicted), std::pair("patch", &Step::patch)};

Digest digest_from(const Value& hex) {
  return Digest::from_hex(hex.text()).value();
}

Value encode_step(const Step& step) {
  Value value = id_to_value(step.id);
  value.set("action", word_for(step.action, actions));
  value.set("version", step.resource.version);
  value.set("plural", step.resource.plural);
  value.set("namespaced", step.resource.namespaced);
  value.set("collectable", step.resource.collectable);
  value.set("wave", step.wave);
  if (step.is_hook) value.set("phase", to_string(step.phase));
  value.set("desiredDigest", step.fingerprint.desired.hex());
  value.set("liveDigest", step.fingerprint.live.hex());
  for (const auto& [key, member] : step_flags) value.set(key, step.*member);
  if (!step.is_change()) return value;
  for (const auto& [key, member] : step_texts) value.set(key, step.*member);
  for (const auto& [key, member] : step_lists) value.set(key, to_list(step.*member));
  for (const auto& [key, member] : step_objects) value.set(key, step.*member);
  return value;
}

Step decode_step(const Value& value) {
  Step step{.action = from_word<sync::Action>(value["action"], actions),
            .id = id_from(value),
            .wave = static_cast<int>(value["wave"].integer()),
            .fingerprint = {digest_from(value["desiredDigest"]), digest_from(value["liveDigest"])}};
  step.resource = {step.id.type, value["version"].string(), value["plural"].string(), value["namespaced"].boolean(),
                   value["collectable"].boolean()};
  if (value.contains("phase")) step.phase = from_word<sync::HookPhase>(value["phase"], fleet::hook_phase_names);
  for (const auto& [key, member] : step_flags) step.*member = value[key].boolean();
  for (const auto& [key, member] : step_texts) step.*member = value[key].text();
  for (const auto& [key, member] : step_lists) step.*member = strings_in(value[key]);
  for (const auto& [key, member] : step_objects) step.*member = value[key];
  return step;
}

}  // namespace

Value encode_plan(const sync::ApplicationPlan& plan) {
  const sync::Record record{.lineage = plan.lineage,
                            .on_removal = plan.on_removal,
                            .rollout_step = plan.rollout_step,
                            .run = plan.run,
                            .removal_hooks = plan.removal_hooks,
                            .namespace_metadata = plan.namespace_metadata};
  Value value = Value::map({{"hooksAreDue", plan.hooks_are_due},
                            {"key", plan.key},
                            {"neverDelete", plan.options.never_delete},
                            {"propagation", word_for(plan.options.propagation, propagations)},
                            {"pruneLast", plan.options.prune_last},
                            {"record", sync::encode_record(record)},
                            {"removal", plan.removal}});
  if (plan.listed) value.set("listed", sync::encode_record(*plan.listed));
  for (const Step& step : plan.steps) value.edit("steps").push_back(encode_step(step));
  for (const Step& hook : plan.hooks) value.edit("hooks").push_back(encode_step(hook));
  return value;
}

sync::ApplicationPlan decode_plan(const Value& value) {
  sync::Record record = sync::decode_record(value["record"]);
  sync::ApplicationPlan plan{
      .key = value["key"].string(),
      .removal = value["removal"].boolean(),
      .options = {.prune_last = value["pruneLast"].boolean(),
                  .never_delete = value["neverDelete"].boolean(),
                  .propagation = from_word<fleet::Propagation>(value["propagation"], propagations)},
      .run = std::move(record.run),
      .hooks_are_due = value["hooksAreDue"].boolean(),
      .removal_hooks = std::move(record.removal_hooks),
      .namespace_metadata = std::move(record.namespace_metadata),
      .lineage = std::move(record.lineage),
      .on_removal = record.on_removal,
      .rollout_step = record.rollout_step};
  if (value.contains("listed")) plan.listed = sync::decode_record(value["listed"]);
  for (const Value& step : value["steps"].items()) plan.steps.push_back(decode_step(step));
  for (const Value& hook : value["hooks"].items()) plan.hooks.push_back(decode_step(hook));
  return plan;
}

}  // namespace drover::review
