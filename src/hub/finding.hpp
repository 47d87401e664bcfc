#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fleet/clusters.hpp"
#include "fleet/settle.hpp"
#include "review/report.hpp"

// Where drover would do otherwise than Argo CD and OCM have done.
namespace drover::hub {

struct Finding {
  enum class Verdict : uint8_t { Same, Differs, Refused };

  std::string kind;  ///< Application, ApplicationSet, Placement, or Settings for the rest of the hub
  std::string key;
  std::vector<review::Change> changes;
  std::vector<std::string> obstacles;  ///< why it cannot be taken
  std::vector<std::string> remarks;    ///< such as what is unsupported

  Verdict verdict() const {
    return !obstacles.empty() ? Verdict::Refused : changes.empty() ? Verdict::Same : Verdict::Differs;
  }
  /// Errors become obstacles, and warnings remarks.
  void add(const Diagnostics& diagnostics);
  /// The verdict with its reasons on one line, without the remarks or any object's values.
  std::string summary() const;
};

/// "same", "differs" or "refused", for programs.
std::string_view to_string(Finding::Verdict verdict);
Value to_value(const Finding& finding);

/// The Applications that a set would make, change or remove.
Finding examine_set(const fleet::SettledSet& set, const fleet::HubObjects& hub, const fleet::Clusters& clusters);
/// The clusters that a Placement would choose, beside those in its stored decisions.
Finding examine_placement(const fleet::SettledPlacement& placement, const fleet::HubObjects& hub);
/// Argo CD's ConfigMaps and cluster Secrets.
Finding examine_settings(const fleet::HubObjects& hub, const fleet::Clusters& clusters);

}  // namespace drover::hub
