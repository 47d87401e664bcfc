#pragma once

#include <string>
#include <vector>

#include "cli/terminal.hpp"
#include "sync/fleet_plan.hpp"

namespace drover::cli {

struct Totals {
  size_t creates = 0;
  size_t updates = 0;
  size_t deletes = 0;
  size_t held = 0;
  size_t clusters = 0;

  static Totals of(const std::vector<sync::ClusterPlan>& plans);
  void count(const sync::Step& step);
  size_t writes() const { return creates + updates + deletes; }
  Value to_value() const;
};

/// Applications with errors are left out of both, as none of their steps would be taken.
std::string format_plan(const std::vector<sync::ClusterPlan>& plans, bool complete, const Palette& paint);
Value plan_to_value(const std::vector<sync::ClusterPlan>& plans);

}  // namespace drover::cli
