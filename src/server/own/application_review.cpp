#include "server/own/application_review.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "check/explain.hpp"
#include "check/renders.hpp"
#include "hub/lineage.hpp"
#include "object/manifest.hpp"
#include "object/secret.hpp"
#include "object/sensitive.hpp"
#include "review/json_words.hpp"
#include "review/report.hpp"
#include "server/argo/comparison.hpp"
#include "server/argo/hub_objects.hpp"
#include "server/known.hpp"
#include "source/url.hpp"
#include "value/diagnostic_json.hpp"

namespace drover::server::own {
namespace {

void quote(Value& entry, Location location, const check::SecretValues& secrets) {
  secrets.hide(location);
  if (!location.excerpt.empty()) entry.set("excerpt", location.excerpt);
}

Value with_lines(const std::vector<Note>& notes, const check::SecretValues& secrets) {
  Value list = Value::list();
  for (Note note : notes) {
    note.text = source::without_credentials(note.text);
    quote(list.edit_items().emplace_back(to_value(note)), note.location, secrets);
  }
  return list;
}

Value with_lines(Diagnostics diagnostics, const check::SecretValues& secrets) {
  std::erase_if(diagnostics, is_silenced);
  std::ranges::stable_sort(diagnostics, std::greater(), &Diagnostic::severity);
  for (Diagnostic& diagnostic : diagnostics) diagnostic.message = source::without_credentials(diagnostic.message);
  Value list = to_value(diagnostics);
  for (size_t index = 0; index < diagnostics.size(); ++index) {
    Value& entry = list.edit_items()[index];
    quote(entry, diagnostics[index].location, secrets);
    if (entry.contains("trace")) entry.set("trace", with_lines(diagnostics[index].trace, secrets));
  }
  return list;
}

/// Goes from stage to stage for as long as each has an answer.
class SyncReview {
 public:
  SyncReview(hub::Mirror& mirror, sync::PlanOptions options) : mirror_(mirror), options_(std::move(options)) {
    options_.verify_creates = true;
  }

  net::Task<Value> run(const Value& application, argo::Freshness freshness) {
    try {
      co_await plan(application, freshness);
    } catch (const std::exception& error) {
      diagnostics_.push_back(diagnose(error));
    }
    Value answer = review::to_value(review::describe({planned_}));
    answer.set("diagnostics", with_lines(std::move(diagnostics_), secrets_));
    answer.set("failedClusters", Value::list());
    answer.set("retained", retained_);
    answer.set("revisions", to_list(delivery_.rendered.revisions));
    co_return answer;
  }

 private:
  template <class T>
  bool take(Outcome<T> outcome, T& result) {
    append(diagnostics_, outcome.diagnostics);
    if (outcome.value) result = std::move(*outcome.value);
    return outcome.value.has_value();
  }

  net::Task<> plan(const Value& application, argo::Freshness freshness) {
    const fleet::Target& target = delivery_.target;
    const Value* parent = hub::parent_of(application, mirror_.objects());
    if (!take(fleet::Admission(mirror_.objects(), *mirror_.clusters()).admit(application, parent), delivery_.target))
      co_return;
    delivery_.lineage = hub::lineage_of(application, mirror_.objects());

    // A render that fails its checks has no objects, and the lines that it quotes may hold their Secrets' values.
    const auto render = [renderer = mirror_.renderer(), target](const render::Request& request) {
      return std::pair(check::render_checked(*renderer, request, target), renderer->render(request));
    };
    auto [checked, unchecked] = co_await argo::with_render_request(mirror_, target, freshness, render);
    if (unchecked.value) secrets_.add(unchecked.value->objects);
    if (!take(std::move(checked), delivery_.rendered)) co_return;

    const std::unique_ptr<sync::Session> session = argo::session_for_plans(mirror_, target.cluster);
    announce(*session, delivery_);
    std::vector<sync::Desired> desired;
    if (!take(co_await declare(*session, delivery_), desired)) co_return;
    planned_.cluster = target.cluster.name;
    keep(co_await plan_delivery(*session, delivery_, std::move(desired), options_));
  }

  void keep(sync::ApplicationPlan plan) {
    append(diagnostics_, plan.diagnostics);
    for (sync::Step& step : plan.steps) {
      if (step.action == sync::Action::Retain) retained_.push_back(review::id_to_value(step.id));
      if (step.id.type.group != "argoproj.io") continue;
      for (Value* state : {&step.desired, &step.live, &step.predicted}) *state = argo::as_shown(*state);
    }
    planned_.applications.push_back(std::move(plan));
  }

  hub::Mirror& mirror_;
  sync::PlanOptions options_;
  sync::Delivery delivery_;
  check::SecretValues secrets_;
  Diagnostics diagnostics_;
  sync::ClusterPlan planned_;
  Value retained_ = Value::list();
};

/// The objects of an untrusted proposal that the cluster is not asked about.
struct Unasked {
  std::set<ObjectId> strangers;  ///< not the Application's, and so taken to be new
  std::set<ObjectId> secret;
};

net::Task<> screen(kube::Client& client, const std::set<ObjectId>& listed, const sync::Desired& one, Unasked& unasked) {
  if (one.is_hook) co_return;
  if (!listed.contains(one.id)) {
    unasked.strangers.insert(one.id);
  } else if (one.served) {
    const Value live = co_await client.find(one.resource.path(one.id.ns, one.id.name));
    if (live.is_map() && (is_secret(one.object) || has_sensitive_fields(live))) unasked.secret.insert(one.id);
  }
}

Value list_differences(std::vector<sync::Step> steps, const std::vector<sync::Desired>& desired) {
  std::map<ObjectId, Value> declared;
  for (const sync::Desired& one : desired) declared[one.id] = one.object;
  std::ranges::sort(steps, {}, &sync::Step::id);
  Value items = Value::list();
  for (const sync::Step& step : steps) {
    if (!step.tracked || step.action == sync::Action::Release || step.action == sync::Action::Keep) continue;
    const argo::Sides sides = argo::sides_of(step, declared[step.id]);
    if (sides.live == sides.target) continue;
    Value& item = items.edit_items().emplace_back(review::id_to_value(step.id));
    item.set("live", sides.live);
    item.set("target", sides.target);
  }
  return items;
}

/// An object may leave its namespace to the destination, and a cluster-wide one may name a namespace in vain.
const Value* find_rendered(const std::vector<Value>& objects, const ObjectId& wanted) {
  const Value* found = nullptr;
  for (const Value& object : objects) {
    const ObjectId id = ObjectId::of(object);
    if (id == wanted) return &object;
    if (id.type == wanted.type && id.name == wanted.name && (id.ns.empty() || wanted.ns.empty())) found = &object;
  }
  return found;
}

check::Explanation explain(render::Rendered& traced, const ObjectId& id, const std::string& field,
                           const check::SecretValues& secrets) {
  const Value* object = find_rendered(traced.objects, id);
  if (object == nullptr) throw Failure(Code::NotFound, "the application's sources give no {}", to_string(id));
  if (field == "metadata.namespace" && namespace_of(*object).empty()) {
    return {fmt::format("{} names no namespace, so it goes to that of the Application's destination", id.name)};
  }
  const auto explain_as = [&](const std::string& path) {
    return check::explain_field(*object, traced.earlier[object->identity()], path, secrets);
  };
  try {
    return explain_as(field);
  } catch (const Error&) {
    // A Secret is delivered with its stringData as data.
    if (!is_secret(*object) || !object->contains("stringData") || !field.starts_with("data")) throw;
    return explain_as("stringData" + field.substr(std::string_view("data").size()));
  }
}

}  // namespace

net::Task<Value> review_sync(hub::Mirror& mirror, Value application, sync::PlanOptions options,
                             argo::Freshness freshness) {
  co_return co_await SyncReview(mirror, std::move(options)).run(application, freshness);
}

net::Task<Value> compare(hub::Mirror& mirror, Proposal proposal) {
  const Value& application = proposal.application;
  sync::Delivery delivery{.target = argo::target_of(mirror, application),
                          .lineage = hub::lineage_of(application, mirror.objects())};
  if (proposal.manifests.empty()) {
    delivery.rendered = known(co_await argo::render_target(mirror, delivery.target, proposal.freshness));
  } else {
    const SourcePtr text = Source::make("manifests", std::move(proposal.manifests));
    delivery.rendered.sources.push_back(text);
    const auto parse = [text] { return parse_manifests(*text); };
    delivery.rendered.objects = co_await net::offload(parse);
  }
  const std::unique_ptr<sync::Session> session = argo::session_for_plans(mirror, delivery.target.cluster);
  announce(*session, delivery);
  const std::vector<sync::Desired> desired = known(co_await declare(*session, delivery));

  Unasked unasked;
  if (!proposal.is_trusted) {
    std::set<ObjectId> listed;
    for (const Value& resource : application["status"]["resources"].items()) listed.insert(review::id_from(resource));
    co_await net::for_each(desired,
                           [&](const sync::Desired& one) { return screen(session->client, listed, one, unasked); });
  }
  const auto is_asked = [&](const ObjectId& id) {
    return !unasked.strangers.contains(id) && !unasked.secret.contains(id);
  };
  const sync::PlanOptions options{.prune = false, .hooks = sync::PlanOptions::Hooks::None, .selects = is_asked};
  sync::ApplicationPlan plan = co_await plan_delivery(*session, delivery, desired, options);
  for (const ObjectId& id : unasked.strangers) plan.steps.push_back({.action = sync::Action::Create, .id = id});

  Value answer = Value::map({{"error", source::without_credentials(describe_errors(plan.diagnostics))},
                             {"items", list_differences(std::move(plan.steps), desired)},
                             {"uncompared", Value::list()}});
  for (const ObjectId& id : unasked.secret) answer.edit("uncompared").push_back(review::id_to_value(id));
  co_return answer;
}

net::Task<Value> trace_field(hub::Mirror& mirror, Value application, ObjectId id, std::string field) {
  const fleet::Target target = argo::target_of(mirror, application);
  const auto trace = [renderer = mirror.renderer(), id, field](const render::Request& request) {
    render::Rendered traced = known(check::render_of(*renderer, request)(true));
    check::SecretValues secrets;
    secrets.add(traced.objects);
    const check::Explanation explanation = explain(traced, id, field, secrets);
    return Value::map({{"answer", explanation.answer}, {"reasons", with_lines(explanation.reasons, secrets)}});
  };
  co_return co_await argo::with_render_request(mirror, target, argo::Freshness::Polled, trace);
}

}  // namespace drover::server::own
