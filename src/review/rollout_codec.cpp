#include "review/rollout_codec.hpp"

#include "review/json_words.hpp"

namespace drover::review {
namespace {

constexpr std::array<std::string_view, 3> offline_rules{"wait", "skip", "fail"};

}  // namespace

Value encode_rollout(const sync::PlannedRollout& planned) {
  const fleet::Rollout& rollout = planned.rollout;
  Value value = Value::map({{"absent", to_list(rollout.absent)},
                            {"offline", word_for(rollout.offline, offline_rules)},
                            {"paused", rollout.paused},
                            {"set", planned.set},
                            {"soakSeconds", rollout.soak.count()},
                            {"timeoutSeconds", rollout.timeout.count()},
                            {"unselected", to_list(rollout.unselected)}});
  for (const fleet::Rollout::Step& step : rollout.steps) {
    value.edit("steps").push_back(Value::map({{"maxFailures", step.max_failures},
                                              {"maxUpdate", step.max_update},
                                              {"members", to_list(step.members)},
                                              {"name", step.name}}));
  }
  for (const auto& [key, member] : planned.members) {
    Value entry =
        Value::map({{"cluster", member.cluster}, {"offline", member.is_offline}, {"problem", member.problem}});
    for (const auto& [resource, id] : member.watched) {
      Value object = id_to_value(id);
      object.set("version", resource.version);
      object.set("plural", resource.plural);
      entry.edit("watched").push_back(std::move(object));
    }
    value.edit("members").set(key, std::move(entry));
  }
  return value;
}

sync::PlannedRollout decode_rollout(const Value& value) {
  const std::vector<std::string> absent = strings_in(value["absent"]);
  sync::PlannedRollout planned{
      .set = value["set"].string(),
      .rollout = {.unselected = strings_in(value["unselected"]),
                  .absent = {absent.begin(), absent.end()},
                  .soak = std::chrono::seconds(value["soakSeconds"].integer()),
                  .timeout = std::chrono::seconds(value["timeoutSeconds"].integer()),
                  .offline = from_word<fleet::Rollout::Offline>(value["offline"], offline_rules),
                  .paused = value["paused"].boolean()}};
  for (const Value& step : value["steps"].items()) {
    planned.rollout.steps.push_back({step["name"].string(), strings_in(step["members"]),
                                     static_cast<size_t>(step["maxUpdate"].integer()),
                                     static_cast<size_t>(step["maxFailures"].integer())});
  }
  for (const auto& [key, entry] : value["members"].entries()) {
    sync::PlannedRollout::Member member{entry["cluster"].string(), entry["problem"].string(),
                                        entry["offline"].boolean()};
    for (const Value& object : entry["watched"].items()) {
      const ObjectId id = id_from(object);
      member.watched.emplace_back(
          kube::Resource{id.type, object["version"].string(), object["plural"].string(), !id.ns.empty()}, id);
    }
    planned.members.emplace(key.text(), std::move(member));
  }
  return planned;
}

}  // namespace drover::review
