#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "sync/plan.hpp"
#include "sync/session.hpp"

namespace drover::sync {

struct ApplyOptions {
  /// How long to wait, each time, for a wave to become healthy, for a hook to end or for deleted objects to go.
  Duration patience{};
  /// Each write goes ahead only while its object is as the plan found it.
  bool conditional = false;
  std::function<void(const Step&)> on_written = [](const Step&) {};
  /// If set, it takes the application's final record, or none, and the caller saves it in the inventory.
  std::function<void(std::optional<Record>)> on_result;
  std::function<void(const std::string& reason)> on_waiting = [](const std::string&) {};
};

struct Applied {
  enum class State : uint8_t {
    Done,     ///< but for steps that are held
    Waiting,  ///< a later plan takes it from here
    Failed,   ///< later waves did not run, and nothing more was pruned
  };

  State state = State::Done;
  std::vector<bool> carried_out;  ///< for each of the plan's steps
  std::string waiting_for;
  Diagnostics diagnostics;
  std::map<ObjectId, std::string> refused;  ///< the steps that failed, with the reason
  HookRun run;                              ///< as it now stands, if the plan runs hooks
  bool is_cut_off = false;                  ///< it failed only because the cluster stopped answering
};

/// Carries out a plan: it records its intent in the inventory, applies phase by phase and wave by wave, prunes,
/// and records the result.
/// Stopping it at any point leaves nothing that the next plan would not find.
net::Task<Applied> apply(Session& session, const ApplicationPlan& plan, ApplyOptions options);

}  // namespace drover::sync
