#include "sync/object_writer.hpp"

#include <algorithm>

#include "fleet/holds.hpp"
#include "sync/drift.hpp"
#include "sync/kept_values.hpp"
#include "sync/locks.hpp"
#include "sync/mending.hpp"
#include "sync/placed_holds.hpp"
#include "sync/replacement.hpp"
#include "sync/takeover.hpp"
#include "sync/tracking.hpp"
#include "sync/yielded_fields.hpp"

namespace drover::sync {
namespace {

using namespace std::chrono_literals;

constexpr int most_conflicts = 20;

}  // namespace

void ObjectWriter::finish(const Step& step) {
  execution_.result.carried_out[&step - execution_.plan.steps.data()] = true;
  // Of the applications that share a namespace, only one gets to create it. Each applies the lock policies.
  if (!step.repeated || (step.only_if_absent && step.patch.is_null())) execution_.options.on_written(step);
}

net::Task<> ObjectWriter::create_unless_present(const Step& step) {
  try {
    co_await session_.client.create(step.resource.path(step.id.ns), step.desired);
    if (step.patch.is_null()) finish(step);
  } catch (const kube::ApiError& error) {
    if (!error.conflict()) throw;
  }
}

net::Task<> ObjectWriter::write_shared(const Step& step) {
  if (step.live.is_null()) co_await session_.shared_creates[step.id].run([&] { return create_unless_present(step); });
  if (step.patch.is_null()) co_return;
  co_await session_.client.patch(step.resource.path_of(step.desired), kube::Patch::Merge, step.patch);
  execution_.record.namespace_metadata = execution_.plan.namespace_metadata;
  finish(step);
}

net::Task<> ObjectWriter::write(const Step& step) {
  if (step.only_if_absent) co_return co_await write_shared(step);
  Step sent = step;
  if (step.replaces()) {
    co_await delete_object(step);
    // It may lack drover's label, so no watch would show it go.
    if (!co_await execution_.await_deletion(step.resource, step.live)) co_return;
  }
  if (is_terminating(step.live) && !co_await await_gone(step)) co_return;
  if (step.resource.plural.empty() && !co_await await_kind(sent.resource)) co_return;
  co_await remove_additions(session_, step);
  if (step.replaces() || is_terminating(step.live)) {
    sent.action = Action::Create;
    sent.live = {};
    sent.forced_by.clear();
  }

  const kube::Resource& resource = sent.resource;
  const Value written = co_await send(sent, execution_.options.conditional);
  Value latest = co_await take_over(session_.client, resource.path_of(step.desired), written);
  if (sent.action == Action::Update && step.whole) latest = co_await drop_other_fields(sent, latest);
  finish(step);
  if (!step.tracked) co_return;
  note_written(session_, step);
  const Digest agreed = unless_hold_is_placed(step, owned_digest(written));
  execution_.record.objects[step.id] = {resource.version, {step.fingerprint.desired, vetted(agreed)}};
  if (execution_.record.run.is_open() && is_renewed_by_each_sync(step.desired))
    execution_.record.run.renewed.insert(step.id);
  if (step.resource.plural.empty()) late_kinds_[resource.path()] = resource;
  if (resource.collectable && (!session_.live.lists_once || session_.live.is_followed(resource))) {
    sightings_.spawn(session_.live.catch_up(resource, latest));
  }
}

net::Task<Value> ObjectWriter::send(Step step, bool conditional) {
  const std::string path = step.resource.path_of(step.desired);
  // A definition takes a moment to be served, and another application may be about to bring it or the namespace.
  const bool may_be_early = session_.expected_kinds.contains({step.id.type, step.resource.version});
  const net::Instant deadline = net::now() + (may_be_early ? 10s : 0s);
  bool is_mended = false;
  for (net::Backoff backoff(20ms, 500ms);; co_await net::pause(backoff.next())) {
    Value mending;
    try {
      Value written = co_await (conditional || session_.client.fence ? apply_if_unchanged(step)
                                                                     : session_.client.apply(path, step.desired));
      if (is_mended) co_return co_await disown_mending(session_.client, path, std::move(written));
      co_return written;
    } catch (const kube::ApiError& error) {
      if (!is_mended) mending = mending_for(error, step.desired, step.live);
      const bool awaits_namespace = error.not_found() && session_.expected_namespaces.contains(step.id.ns);
      const bool awaits_schema = error.not_found() || (step.predicted.is_null() && error.code == 500);
      const bool is_early =
          (awaits_schema && net::now() < deadline) || (awaits_namespace && net::now() < deadline + 10s);
      if (mending.is_null() && !is_early) throw;
    }
    if (mending.is_null()) continue;
    step.live = co_await session_.client.patch(path, kube::Patch::Merge, mending);
    is_mended = true;
  }
}

/// Throws Error if the step is stale.
net::Task<> ObjectWriter::require_fresh(Step& step) {
  const Diagnostics reasons = co_await recheck(session_, execution_.plan, going_, step);
  if (!reasons.empty()) throw Error(reasons.front());
}

/// The server checks the version. Where it has moved on, a second look tells whether that matters.
/// Under a fence it never does: the version only makes a write fail that was held up until after another replica's.
net::Task<Value> ObjectWriter::apply_if_unchanged(Step step) {
  const std::string path = step.resource.path_of(step.desired);
  for (int tries = 1;; ++tries) {
    try {
      co_return co_await session_.client.apply(path, with_preconditions(step));
    } catch (const kube::ApiError& error) {
      if (!error.conflict() || tries == most_conflicts) throw;
    }
    if (!execution_.options.conditional) {
      step.live = co_await session_.client.find(path);
      continue;
    }
    co_await require_fresh(step);
    if (step.action == Action::Keep) co_return step.live;
  }
}

/// It follows the apply, so that drover alone has the declared fields.
net::Task<Value> ObjectWriter::drop_other_fields(const Step& step, Value applied) {
  const std::string path = step.resource.path_of(step.desired);
  for (int tries = 1;; ++tries) {
    Value whole = with_fields_of(step.desired, applied, step.yielded);
    for (const std::string_view key : {"finalizers", "ownerReferences", "resourceVersion"}) {
      if (applied["metadata"].contains(key)) whole.edit("metadata").set(key, applied["metadata"][key]);
    }
    for (const std::string_view key : {fleet::hold_annotation, fleet::hold_until_annotation, kept_values_annotation}) {
      if (const Value* held = annotations_of(applied).find(key))
        whole.edit("metadata").edit("annotations").set(key, *held);
    }
    try {
      co_return co_await session_.client.replace(path, std::move(whole));
    } catch (const kube::ApiError& error) {
      // What the server has filled in may be unable to change, as a claim's volume is.
      if (error.code == 422) co_return applied;
      if (!error.conflict() || tries == most_conflicts) throw;
    }
    applied = co_await session_.client.get(path);
  }
}

net::Task<> ObjectWriter::delete_object(Step step) {
  constexpr std::array policies{"Foreground", "Background", "Orphan"};
  const bool conditional = execution_.options.conditional;
  Value options =
      Value::map({{"propagationPolicy", policies.at(static_cast<size_t>(execution_.plan.options.propagation))}});
  const Action planned = step.action;
  const std::string path = step.resource.path(step.id.ns, step.id.name);
  const std::string uid(uid_of(step.live));
  // That is how a lock knows drover's deletions from kubectl's.
  const bool names_version = conditional || is_locked(step.live) || session_.client.fence;
  for (int tries = 0; tries < most_conflicts; ++tries) {
    if (conditional) {
      co_await require_fresh(step);
      if (step.action != planned) co_return;
    } else if (tries > 0) {
      const std::string owner = owner_of(std::exchange(step.live, co_await session_.client.find(path)));
      if (uid_of(step.live) != uid) co_return;
      if (owner_of(step.live) != owner) throw Error({}, "{} has changed hands, and is not deleted", to_string(step.id));
    }
    if (names_version) options.edit("preconditions").set("resourceVersion", step.live["metadata"]["resourceVersion"]);
    if (co_await session_.client.remove(path, uid, options) || !names_version) co_return;
  }
  throw Error({}, "{} changes too often to be deleted safely", to_string(step.id));
}

net::Task<> ObjectWriter::remove(const Step& step) {
  if (step.action == Action::Await) co_return;
  co_await delete_object(step);
  session_.drift.verdicts.erase(step.id);
  finish(step);
}

net::Task<std::string> ObjectWriter::missing_kind(kube::Resource& resource) {
  const auto found = co_await session_.discovery.find(resource.type, resource.version);
  if (!found) co_return fmt::format("the cluster to serve {} in {}", resource.type.kind, resource.api_version());
  resource = *found;
  co_return "";
}

net::Task<bool> ObjectWriter::await_kind(kube::Resource& resource) {
  if (!co_await execution_.poll([&] { return missing_kind(resource); })) co_return false;
  // The plan, and the project's check, took it for namespaced.
  if (!resource.namespaced) execution_.wait_for(fmt::format("a new plan, as {} is cluster-wide", resource.type.kind));
  co_return resource.namespaced;
}

net::Task<bool> ObjectWriter::await_gone(const Step& step) {
  if (step.resource.collectable) co_await session_.live.follow(step.resource);
  co_return co_await execution_.await_clear([this, &step] {
    return session_.live.find(step.resource, step.id) == nullptr ? "" : to_string(step.id) + " to be deleted";
  });
}

}  // namespace drover::sync
