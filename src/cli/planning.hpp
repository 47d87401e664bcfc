#pragma once

#include <string>

#include "cli/command.hpp"
#include "review/plan_file.hpp"

// The three sources of a plan: the clusters, a saved plan, and another commit.
namespace drover::cli {

struct PlanningOptions {
  bool verify_creates = true;
  bool approve = false;
  Severity controlled = Severity::Warning;  ///< of a change to an application that a controller owns
};

struct LivePlan {
  review::SavedPlan plan;
  review::Report report;    ///< also has what would change in applications that a controller owns
  Diagnostics diagnostics;  ///< all of them
};

/// One run of the pipeline, from the given files to a plan.
LivePlan plan_clusters(const CommonOptions& common, sync::Sessions& sessions, const PlanningOptions& options);

/// Keeps the clusters that `--cluster` names, and answers their errors and the plan's own.
/// Throws Error for a name that the plan does not have.
Diagnostics select_clusters(const CommonOptions& common, review::SavedPlan& plan);

/// Compares the files as they stand with the commit at which this branch left `revision`. Throws Error if there is
/// none.
Outcome<review::Report> plan_branch(const CommonOptions& common, const std::string& revision);

}  // namespace drover::cli
