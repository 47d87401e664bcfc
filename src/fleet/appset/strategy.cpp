#include "fleet/appset/strategy.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.hpp"
#include "object/identity.hpp"
#include "value/patch.hpp"

namespace drover::fleet {
namespace {

constexpr std::string_view groups_annotation = "drover.io/rollout";

std::chrono::seconds parse_period(const Value& text, std::string_view name) {
  const std::optional<Duration> period = parse_duration(text.text());
  if (!period || period->count() < 0) throw Error(text.position(), "{} must be a duration, such as 10m", name);
  return std::chrono::ceil<std::chrono::seconds>(*period);
}

size_t choose(const Value& text, std::string_view name, std::initializer_list<std::string_view> words) {
  const auto* const found = std::ranges::find(words, text.text());
  if (found != words.end()) return found - words.begin();
  throw Error(text.position(), "{} must be {}", name, fmt::join(words, " or "));
}

}  // namespace

bool is_staged(const Value& set) {
  const std::string_view type = set["spec"]["strategy"]["type"].text();
  return (!type.empty() && type != "AllAtOnce") || annotations_of(set).contains(groups_annotation);
}

Strategy::Share Strategy::Share::parse(const Value& text, std::string_view name) {
  static const RE2 form(R"((\d{1,9})(%?))");
  Share share;
  std::string sign;
  if (!RE2::FullMatch(scalar_text(text), form, &share.number, &sign)) {
    throw Error(text.position(), "{} must be a count or a percentage", name);
  }
  share.is_percentage = !sign.empty();
  return share;
}

Strategy::Strategy(const Value& set) : position_(set["spec"].position_of("strategy")) {
  const Value& strategy = set["spec"]["strategy"];
  const Value& annotations = annotations_of(set);
  const Value& type = strategy["type"];
  if (!type.text().empty() && choose(type, "the strategy's type", {"AllAtOnce", "RollingSync"}) == 1) {
    read_steps(strategy);
  }
  if (const Value& order = strategy["deletionOrder"]; !order.text().empty()) {
    reverse_ = to_lower(order.text()) == "reverse";
    if (!reverse_) choose(order, "deletionOrder", {"AllAtOnce", "Reverse"});
    if (reverse_ && steps_.empty()) throw Error(order.position(), "a reverse deletionOrder needs RollingSync");
  }
  for (const auto& [key, text] : annotations.entries()) {
    if (!key.text().starts_with(groups_annotation)) continue;
    read_annotation(key.text(), text);
    if (!is_staged(set) && key != "drover.io/rollout-request") {
      throw Error(key.position(), "{} needs RollingSync, or {}: decision-groups", key.text(), groups_annotation);
    }
  }
  if (by_groups_) position_ = annotations.position_of(groups_annotation);
  if (by_groups_ && !steps_.empty())
    throw Error(position_, "a set goes by decision groups or by RollingSync, not both");
  if (constexpr std::string_view key = "drover.io/rollout-max-update"; !by_groups_ && annotations.contains(key)) {
    throw Error(annotations.position_of(key), "under RollingSync, each step has its own maxUpdate");
  }
}

void Strategy::read_annotation(std::string_view key, const Value& text) {
  const std::string_view name = key.substr(groups_annotation.size());
  if (name.empty()) {
    by_groups_ = choose(text, key, {"decision-groups"}) == 0;
  } else if (name == "-max-update") {
    max_update_ = Share::parse(text, key);
  } else if (name == "-max-failures") {
    max_failures_ = Share::parse(text, key);
  } else if (name == "-soak") {
    settings_.soak = parse_period(text, key);
  } else if (name == "-timeout") {
    settings_.timeout = parse_period(text, key);
  } else if (name == "-offline") {
    settings_.offline = static_cast<Rollout::Offline>(choose(text, key, {"wait", "skip", "fail"}));
  } else if (key == paused_annotation) {
    settings_.paused = choose(text, key, {"true", "false"}) == 0;
  } else if (name == "-request") {
    choose(text, key, {"abort", "resume"});
  } else {
    throw Error(text.position(), "{} is not one of drover's annotations", key);
  }
}

void Strategy::read_steps(const Value& strategy) {
  for (const Value& step : strategy["rollingSync"]["steps"].items()) {
    for (const Value& expression : step["matchExpressions"].items()) {
      choose(expression["operator"].at(expression.position_of("operator")), "a step's operator", {"In", "NotIn"});
    }
    const Value& limit = step["maxUpdate"];
    steps_.push_back(
        {Selector::from(Value::map({{"matchExpressions", step["matchExpressions"]}}), Selector::Values::AnyText),
         limit.is_null() ? Share{100, true} : Share::parse(limit, "maxUpdate")});
  }
  if (steps_.empty()) throw Error(strategy.position_of("type"), "RollingSync needs rollingSync.steps");
}

size_t Strategy::step_of(const Value& application) const {
  const auto selects = [&](const Step& step) { return step.selector.matches(labels_of(application)); };
  return std::ranges::find_if(steps_, selects) - steps_.begin();
}

void Strategy::fill_by_groups(Rollout& rollout, std::span<const Member> members) const {
  std::map<DecisionGroup, std::vector<std::string>> groups;
  for (const Member& member : members) {
    if (!member.group) rollout.unselected.emplace_back(name_of(member.application));
    if (member.group) groups[*member.group].emplace_back(name_of(member.application));
  }
  if (!members.empty() && rollout.unselected.size() == members.size()) {
    throw Error(position_, "going by decision groups needs a clusterDecisionResource that reads PlacementDecisions");
  }
  for (auto& [group, names] : groups) rollout.steps.push_back({group.name, std::move(names)});
}

std::optional<Rollout> Strategy::arrange(std::span<const Member> members, Diagnostics& warnings) const {
  if (!by_groups_ && steps_.empty()) return std::nullopt;
  Rollout rollout = settings_;
  rollout.steps.resize(steps_.size());
  if (by_groups_) fill_by_groups(rollout, members);
  for (const Member& member : members) {
    const std::string_view name = name_of(member.application);
    if (member.is_absent) rollout.absent.emplace(name);
    if (by_groups_) continue;
    const size_t step = step_of(member.application);
    if (step < steps_.size()) {
      rollout.steps[step].members.emplace_back(name);
    } else if (!member.is_absent) {
      rollout.unselected.emplace_back(name);
    }
  }
  for (size_t index = 0; index < rollout.steps.size(); ++index) {
    Rollout::Step& step = rollout.steps[index];
    const Share limit = by_groups_ ? max_update_ : steps_[index].max_update;
    step.max_update = std::max<size_t>(limit.of(step.members.size()), limit.number > 0 ? 1 : 0);
    step.max_failures = max_failures_.of(step.members.size());
  }
  if (!rollout.unselected.empty()) {
    warnings.push_back(warning_at("no-rollout-step", position_,
                                  "no step selects {}, such as {}: only a person syncs those",
                                  count_of(rollout.unselected.size(), "Application"), rollout.unselected.front()));
  }
  return rollout;
}

}  // namespace drover::fleet
