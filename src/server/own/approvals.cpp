#include <algorithm>
#include <array>

#include "hub/approval.hpp"
#include "hub/held_list.hpp"
#include "hub/metadata_edits.hpp"
#include "review/json_words.hpp"
#include "server/own/listing.hpp"
#include "server/own/rights.hpp"
#include "server/own/routes.hpp"
#include "sync/guards.hpp"

namespace drover::server::own {
namespace {

using fleet::HubKind;

constexpr std::array holders{HubKind::ApplicationSet, HubKind::ClusterInstance, HubKind::Application};
/// What is held deletes something, or takes it from its owner.
constexpr std::string_view approve_action = "delete";

HubKind holder_kind(const Value& input) {
  const auto* const kind =
      std::ranges::find(holders, input["kind"].text(), [](HubKind one) { return fleet::type_of(one).kind; });
  if (kind == holders.end()) {
    throw Failure(Code::InvalidArgument, "kind must be one of Application, ApplicationSet, ClusterInstance");
  }
  return *kind;
}

std::string_view cluster_of(const hub::Mirror& mirror, const Value& object) {
  const fleet::Cluster* cluster = destination_of(mirror, object);
  return cluster == nullptr ? std::string_view() : cluster->name;
}

Value summarize(const hub::Mirror& mirror, const Value& holder, const hub::HeldChange& held) {
  return Value::map({{"approved", hub::is_approved(holder, held.token)},
                     {"approving", to_value(permission_for(holder, approve_action, mirror.ns()))},
                     {"cluster", cluster_of(mirror, holder)},
                     {"kind", kind_of(holder)},
                     {"name", name_of(holder)},
                     {"namespace", namespace_of(holder)},
                     {"reason", held.reason},
                     {"since", condition_of(holder, hub::held_condition)["lastTransitionTime"].text()},
                     {"token", held.token}});
}

Value list_approvals(const hub::Mirror& mirror, const Call& call) {
  Listing listing(call.input);
  for (const HubKind kind : holders) {
    if (!call.input["kind"].text().empty() && kind != holder_kind(call.input)) continue;
    for (const Value& holder : mirror.objects().all(kind)) {
      const std::optional<hub::HeldChange> held = hub::held_change_of(holder);
      if (held && listing.finds({name_of(holder), held->reason}) &&
          call.caller.may(permission_for(holder, "get", mirror.ns()))) {
        listing.add([&] { return summarize(mirror, holder, *held); });
      }
    }
  }
  return listing.finish();
}

/// An Application that goes takes its objects along, unless it is to leave them.
void add_resources(review::Change& change, const hub::Mirror& mirror, const Call& call, const Value& holder) {
  const bool is_on_hub = kind_of(holder) == "ApplicationSet" ||
                         (destination_of(mirror, holder) != nullptr && destination_of(mirror, holder)->is_hub);
  if (!is_on_hub || change.verb != review::Verb::Delete || !change.id.type.is("argoproj.io", "Application")) return;
  const Value* application = mirror.objects().find(HubKind::Application, change.id.ns, change.id.name);
  if (application == nullptr) return;
  if (!call.caller.may(permission_for(*application, "get", mirror.ns()))) {
    change.note = "you may not see its objects";
    return;
  }
  change.cluster = cluster_of(mirror, *application);
  if (!fleet::deletes_objects(*application, holder)) {
    change.note = "its objects stay on the cluster";
    return;
  }
  for (const Value& resource : (*application)["status"]["resources"].items()) {
    change.takes_along.push_back(to_string(review::id_from(resource)));
  }
}

Value get_approval(const hub::Mirror& mirror, const Call& call) {
  const Value holder = find_object(mirror, call, holder_kind(call.input));
  const std::optional<hub::HeldChange> held = hub::held_change_of(holder);
  if (!held) throw Failure(Code::NotFound, "{} {} is holding nothing", kind_of(holder), name_of(holder));
  auto changes = hub::find_held_list(mirror.objects(), mirror.ns(), holder, held->token);
  Value answer = summarize(mirror, holder, *held);
  answer.set("listed", changes.has_value());
  Listing listing(call.input);
  size_t taken_along = 0;
  if (!changes) changes.emplace();
  std::ranges::stable_partition(*changes, [](const review::Change& one) { return sync::holds_data(one.id.type); });
  for (review::Change& change : *changes) {
    change.cluster = cluster_of(mirror, holder);
    add_resources(change, mirror, call, holder);
    taken_along += change.takes_along.size();
    const auto is_found = [&](const std::string& text) { return listing.finds({text}); };
    if (is_found(to_string(change.id)) || std::ranges::any_of(change.takes_along, is_found)) {
      listing.add([&] { return review::to_value(change); });
    }
  }
  answer.set("changes", changes->size());
  answer.set("takenAlong", taken_along);
  return listing.finish(answer);
}

net::Task<Message> approve(hub::Mirror& mirror, Call& call) {
  const Value holder = find_object(mirror, call, holder_kind(call.input), approve_action);
  const std::optional<hub::HeldChange> held = hub::held_change_of(holder);
  if (call.input["token"].text().empty()) throw Failure(Code::InvalidArgument, "give the token of the held change");
  if (!held) throw Failure(Code::Aborted, "{} {} is holding nothing any more", kind_of(holder), name_of(holder));
  if (call.input["token"] != held->token) {
    throw Failure(Code::Aborted, "what {} {} holds has changed since you saw it, so nothing was approved",
                  kind_of(holder), name_of(holder));
  }
  hub::Edit edit(holder);
  hub::annotate(edit, hub::approval_annotation, held->token);
  co_await mirror.store.edit(edit);
  co_return Value::map();
}

}  // namespace

Routes approval_routes(hub::Mirror& mirror) {
  return {
      {.http = "GET /api/drover/v1/approvals",
       .summary = "List the Applications, ApplicationSets and sites that hold a change for approval",
       .takes = "drover.ApprovalsQuery",
       .answers = "drover.Approvals",
       .guard = Guard::logged_in(),
       .handle = reading(mirror, list_approvals)},
      {.http = "GET /api/drover/v1/approvals/{kind}/{namespace}/{name}",
       .summary = "List all that one of them holds, with what each deletion would take along",
       .takes = "drover.HeldQuery",
       .answers = "drover.Held",
       .guard = Guard::logged_in(),
       .handle = reading(mirror, get_approval)},
      {.http = "POST /api/drover/v1/approvals/{kind}/{namespace}/{name}",
       .summary = "Approve the changes that have this token, and no others",
       .takes = "drover.Consent",
       .body = "*",
       .guard = Guard::logged_in(),
       .handle = [&mirror](Call& call) { return approve(mirror, call); }},
  };
}

}  // namespace drover::server::own
