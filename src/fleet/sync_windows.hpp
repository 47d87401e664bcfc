#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "base/glob.hpp"
#include "fleet/clusters.hpp"
#include "fleet/cron.hpp"

namespace drover::fleet {

/// One entry of an AppProject's `syncWindows`. Copies are cheap.
class SyncWindow {
 public:
  /// Throws Error at the field that is wrong.
  explicit SyncWindow(Value written);

  const Value& written() const { return written_; }
  bool denies() const { return written_["kind"] == "deny"; }
  /// `cluster` adds the names that the destination does not spell. It may be null.
  bool selects(const Value& application, const Cluster* cluster) const;
  bool is_active(Time now) const { return now < starts_.latest(now) + duration_; }
  /// When its latest opening ends, or else when it next opens.
  Time next_change(Time now) const;
  /// "deny window \"0 22 * * *\" for 1h in Europe/Oslo (backups)".
  std::string describe() const;

 private:
  Value written_;
  Cron starts_;
  std::chrono::seconds duration_;
  std::vector<Glob> applications_;
  std::vector<Glob> clusters_;
  std::vector<Glob> namespaces_;
};

using SyncWindows = std::vector<SyncWindow>;

/// All of an AppProject's. Throws Error.
SyncWindows windows_of(const Value& project);
/// Those that select the Application.
SyncWindows windows_for(std::span<const SyncWindow> windows, const Value& application, const Cluster* cluster);

struct WindowVerdict {
  std::string refusal;        ///< empty if the sync may go ahead
  std::optional<Time> until;  ///< when a refused one may; none if that is not in sight
};

/// `windows` are one Application's. `started` is given for a sync that is under way, which `syncOverrun` lets finish.
WindowVerdict judge_windows(std::span<const SyncWindow> windows, Time now, bool is_manual,
                            std::optional<Time> started = {});

}  // namespace drover::fleet
