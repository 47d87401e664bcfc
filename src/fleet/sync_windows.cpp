#include "fleet/sync_windows.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "object/identity.hpp"

namespace drover::fleet {
namespace {

/// An absent field is blamed on its window.
Value field_of(const Value& window, std::string_view key) {
  return window.contains(key) ? window[key] : Value().at(window.position());
}

std::chrono::seconds read_duration(const Value& text) {
  const std::optional<Duration> duration = parse_duration(text.text());
  if (!duration || *duration < std::chrono::seconds(1))
    throw Error(text.position(), "a window needs a duration such as 30m or 8h");
  return std::chrono::floor<std::chrono::seconds>(*duration);
}

std::vector<Glob> read_patterns(const Value& list) {
  std::vector<Glob> globs;
  for (const Value& pattern : list.items()) {
    try {
      globs.emplace_back(pattern.text(), Glob::Syntax::Text);
    } catch (const std::invalid_argument& problem) {
      throw Error(diagnose(problem, pattern.position()));
    }
  }
  return globs;
}

using Obstacles = std::vector<const SyncWindow*>;

/// The active deny windows; or else the allow windows, if none is active.
Obstacles obstacles_at(std::span<const SyncWindow> windows, Time time) {
  Obstacles denying;
  Obstacles closed;
  bool is_allowed = false;
  for (const SyncWindow& window : windows) {
    const bool is_active = window.is_active(time);
    if (window.denies() && is_active) denying.push_back(&window);
    if (!window.denies() && !is_active) closed.push_back(&window);
    is_allowed = is_allowed || (!window.denies() && is_active);
  }
  return denying.empty() && !is_allowed ? closed : denying;
}

bool all_have(const Obstacles& obstacles, std::string_view exception) {
  return std::ranges::all_of(obstacles, [&](const SyncWindow* one) { return one->written()[exception].boolean(); });
}

bool lets_pass(const Obstacles& obstacles, bool is_manual) {
  return obstacles.empty() || (is_manual && all_have(obstacles, "manualSync"));
}

std::optional<Time> next_opening(std::span<const SyncWindow> windows, Time time, bool is_manual) {
  // Windows may overlap for ever.
  constexpr int most_changes = 64;
  for (int change = 0; change < most_changes; ++change) {
    Time next = Time::max();
    for (const SyncWindow& window : windows) next = std::min(next, window.next_change(time));
    time = next;
    if (lets_pass(obstacles_at(windows, time), is_manual)) return time;
  }
  return std::nullopt;
}

}  // namespace

SyncWindow::SyncWindow(Value written)
    : written_(std::move(written)),
      starts_(field_of(written_, "schedule"), written_["timeZone"]),
      duration_(read_duration(field_of(written_, "duration"))),
      applications_(read_patterns(written_["applications"])),
      clusters_(read_patterns(written_["clusters"])),
      namespaces_(read_patterns(written_["namespaces"])) {
  if (written_["kind"] != "allow" && written_["kind"] != "deny")
    throw Error(written_.position_of("kind"), "a window's kind is allow or deny");
}

bool SyncWindow::selects(const Value& application, const Cluster* cluster) const {
  const Value& destination = application["spec"]["destination"];
  std::vector<std::string_view> cluster_names{destination["name"].text(), destination["server"].text()};
  if (cluster != nullptr) cluster_names.insert(cluster_names.end(), {cluster->name, cluster->server});
  if (cluster != nullptr && cluster->is_hub)
    cluster_names.insert(cluster_names.end(), {hub_name, ocm_hub_name, hub_server});
  std::erase(cluster_names, "");

  int given = 0;
  int matched = 0;
  const auto consider = [&](const std::vector<Glob>& globs, const std::vector<std::string_view>& names) {
    const auto matches = [&](const Glob& glob) {
      return std::ranges::any_of(names, [&](std::string_view name) { return glob.matches(name); });
    };
    given += globs.empty() ? 0 : 1;
    matched += std::ranges::any_of(globs, matches) ? 1 : 0;
  };
  consider(applications_, {name_of(application)});
  consider(clusters_, cluster_names);
  consider(namespaces_, {destination["namespace"].text()});
  return matched > 0 && (matched == given || !written_["andOperator"].boolean());
}

Time SyncWindow::next_change(Time now) const {
  const Time end = starts_.latest(now) + duration_;
  return now < end ? end : starts_.next(now);
}

std::string SyncWindow::describe() const {
  const std::string_view zone = written_["timeZone"].text();
  const std::string_view purpose = written_["description"].text();
  return fmt::format("{} window \"{}\" for {}{}{}{}", written_["kind"].text(), written_["schedule"].text(),
                     written_["duration"].text(), zone.empty() ? "" : " in ", zone,
                     purpose.empty() ? "" : fmt::format(" ({})", purpose));
}

SyncWindows windows_of(const Value& project) {
  const std::span<const Value> written = project["spec"]["syncWindows"].items();
  return {written.begin(), written.end()};
}

SyncWindows windows_for(std::span<const SyncWindow> windows, const Value& application, const Cluster* cluster) {
  SyncWindows selected;
  std::ranges::copy_if(windows, std::back_inserter(selected),
                       [&](const SyncWindow& window) { return window.selects(application, cluster); });
  return selected;
}

WindowVerdict judge_windows(std::span<const SyncWindow> windows, Time now, bool is_manual,
                            std::optional<Time> started) {
  const Obstacles obstacles = obstacles_at(windows, now);
  if (lets_pass(obstacles, is_manual)) return {};
  if (started && all_have(obstacles, "syncOverrun") && lets_pass(obstacles_at(windows, *started), is_manual)) return {};
  const auto is_strict = [](const SyncWindow* one) { return !one->written()["manualSync"].boolean(); };
  const SyncWindow& named = is_manual ? **std::ranges::find_if(obstacles, is_strict) : *obstacles.front();
  return {fmt::format("the project's {} is {}", named.describe(), named.denies() ? "active" : "closed"),
          next_opening(windows, now, is_manual)};
}

}  // namespace drover::fleet
