#include "fleet/clusterinstance/overview.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace drover::fleet::site {
namespace {

using Milestone = Overview::Milestone;
using State = Milestone::State;

/// It is where the first of its conditions that does not hold is, or else where the last is.
Milestone reach(std::string_view name, const Value& holder, std::initializer_list<std::string_view> types) {
  Milestone milestone{name};
  for (const std::string_view type : types) {
    const Value& condition = condition_of(holder, type);
    const bool is_done = condition["status"] == "True" || condition["reason"] == "PreservationNotRequired";
    milestone = {name,
                 is_done                               ? State::Done
                 : condition["reason"] == "Failed"     ? State::Failed
                 : condition["reason"] == "InProgress" ? State::Busy
                                                       : State::Waiting,
                 condition["message"].string(), condition["lastTransitionTime"].string()};
    if (!is_done) break;
  }
  return milestone;
}

/// The installer says more about what it is doing, or why it stopped, than the site's own condition does.
std::string installer_message(const Value& instance, State state) {
  const Value installer =
      Value::map({{"status", Value::map({{"conditions", instance["status"]["deploymentConditions"]}})}});
  const Value& condition = condition_of(installer, state == State::Failed ? "ClusterInstallFailed"
                                                   : state == State::Busy ? "ClusterInstallCompleted"
                                                                          : "ClusterInstallRequirementsMet");
  return state == State::Done || condition["status"] == "Unknown" ? "" : condition["message"].string();
}

std::vector<Milestone> follow_reinstall(const Value& instance) {
  const Value reinstall = Value::map({{"status", instance["status"]["reinstall"]}});
  if (!reinstall["status"].contains("inProgressGeneration")) return {};
  std::vector<Milestone> milestones{reach("Requested", reinstall, {"ReinstallRequestValidated"}),
                                    reach("Backed up", reinstall, {"ReinstallPreservationDataBackedup"}),
                                    reach("Deleted", reinstall, {"ReinstallRenderedManifestsDeleted"}),
                                    reach("Restored", reinstall, {"ReinstallPreservationDataRestored"})};
  // Each that is still to come says that it is in progress.
  bool is_first = true;
  for (Milestone& milestone : milestones) {
    if (milestone.state == State::Busy && !std::exchange(is_first, false)) milestone = {milestone.name};
  }
  return milestones;
}

std::vector<Removal> read_removals(const Value& instance) {
  std::vector<Removal> removals;
  for (const std::string_view part : split(condition_of(instance, "NodesRemoved")["message"].text(), ';')) {
    const std::string_view text = trim(part);
    for (int phase = 0; phase <= static_cast<int>(Removal::Phase::Done); ++phase) {
      Removal removal{std::string(text.substr(0, text.find(':'))), static_cast<Removal::Phase>(phase)};
      if (to_string(removal) == text) removals.push_back(std::move(removal));
    }
  }
  return removals;
}

}  // namespace

Overview Overview::of(const Value& instance, bool is_registered) {
  Milestone installed = reach("Installed", instance, {"Provisioned"});
  if (std::string said = installer_message(instance, installed.state); !said.empty())
    installed.message = std::move(said);
  Milestone applied = reach("Applied", instance, {"RenderedTemplatesApplied"});
  Milestone registered{"Registered"};
  if (installed.state == State::Done) {
    // What it waits for from now on is a removal or a reinstall, which have steps of their own.
    if (applied.state == State::Busy) applied = {applied.name, State::Done};
    registered.state = is_registered ? State::Done : State::Busy;
    registered.message = is_registered ? "The cluster takes Applications" : "Waiting for the cluster's kubeconfig";
  }
  Overview overview{.provisioning = {reach("Validated", instance, {"ClusterInstanceValidated"}),
                                     reach("Rendered", instance, {"RenderedTemplates", "RenderedTemplatesValidated"}),
                                     applied, installed, registered},
                    .reinstall = follow_reinstall(instance),
                    .removals = read_removals(instance)};

  const auto say = [&](std::string_view phase, std::string_view message) {
    overview.phase = phase;
    overview.message = message;
    return overview;
  };
  const Value& status = instance["status"];
  if (status.contains("paused")) return say("Paused", status["paused"]["reason"].text());
  if (is_terminating(instance))
    return say("Deleting", condition_of(instance, "RenderedTemplatesDeleted")["message"].text());
  const std::vector<Milestone>& all = overview.provisioning;
  if (const auto failed = std::ranges::find(all, State::Failed, &Milestone::state); failed != all.end()) {
    return say("Failed", failed->message);
  }
  if (!overview.reinstall.empty()) {
    return say("Reinstalling",
               reach("", Value::map({{"status", status["reinstall"]}}), {"ReinstallRequestProcessed"}).message);
  }
  if (installed.state == State::Done) return say("Installed", registered.message);
  if (installed.state == State::Busy) return say("Installing", installed.message);
  const auto next = std::ranges::find_if(all, [](const Milestone& one) { return one.state != State::Done; });
  return say("Pending", next->message.empty() ? "No controller has reported on it yet" : next->message);
}

}  // namespace drover::fleet::site
