#pragma once

#include "sync/plan.hpp"

// Clients show a difference by comparing two whole objects. These give them two that differ just where the plan does.
namespace drover::server::argo {

/// `declared`, with each field that a sync would change as the cluster has it now. What the server defaults or
/// respells, and what others own, is then the same on both sides. `predicted` is the dry run's answer.
Value as_it_stands(const Value& declared, const Value& live, const Value& predicted);

/// The two sides of a step, without drover's marks and the Secrets' values. Null stands for no object.
struct Sides {
  Value live;
  Value target;
};
Sides sides_of(const sync::Step& step, const Value& declared);

/// The argocd program compares for itself. It sees a removed field only through kubectl's annotation, and overlooks
/// the tracking annotation that it adds to local files only where the live object has Argo CD's label.
Value with_diff_hints(Value live, const Value& target);
Value without_diff_hints(Value object);

}  // namespace drover::server::argo
