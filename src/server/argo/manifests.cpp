#include <algorithm>
#include <map>

#include "fleet/remote_sources.hpp"
#include "hub/lineage.hpp"
#include "object/sensitive.hpp"
#include "server/argo/comparison.hpp"
#include "server/argo/hub_objects.hpp"
#include "server/argo/rendering.hpp"
#include "server/argo/service.hpp"
#include "server/known.hpp"
#include "source/tree_reader.hpp"
#include "source/url.hpp"
#include "sync/planner.hpp"
#include "value/json.hpp"
#include "value/yaml.hpp"

namespace drover::server::argo {
namespace {

net::Task<Message> manifests(Context& context, Call& call) {
  const Value stored = context.application(call);
  const Value application = at_revisions(stored, call.input);
  const fleet::Target target = target_of(context.mirror, application);
  const bool asks_again = application != stored || call.input["noCache"].boolean();
  const render::Rendered rendered =
      known(co_await render_target(context.mirror, target, asks_again ? Freshness::Now : Freshness::Polled));

  Value answer = Value::map({{"manifests", Value::list()}, {"sourceType", rendered.source_type}});
  for (const Value& object : rendered.objects) {
    answer.edit("manifests").push_back(to_json(redacted(sync::normalize(object, target.application.options.locked))));
  }
  if (rendered.revisions.size() == 1) answer.set("revision", rendered.revisions.front());
  set_unless_empty(answer, "namespace", target.application.destination_namespace);
  answer.set("server", source::without_credentials(target.cluster.server));
  co_return answer;
}

bool is_asked_for(const ObjectId& id, const Value& query) {
  const auto agrees = [&](std::string_view key, const std::string& text) {
    return query[key].text().empty() || query[key] == text;
  };
  return agrees("group", id.type.group) && agrees("kind", id.type.kind) && agrees("namespace", id.ns) &&
         agrees("name", id.name);
}

Value identify(const ObjectId& id) {
  Value item = Value::map({{"kind", id.type.kind}, {"name", id.name}});
  set_unless_empty(item, "group", id.type.group);
  set_unless_empty(item, "namespace", id.ns);
  return item;
}

Value describe(const sync::Step& step, const Value& declared, bool with_hints) {
  const Sides sides = sides_of(step, declared);
  Value item = identify(step.id);
  item.set("liveState", to_json(redacted(SensitiveFields(declared).hide(step.live))));
  item.set("targetState", to_json(sides.target));
  item.set("normalizedLiveState", to_json(with_hints ? with_diff_hints(sides.live, sides.target) : sides.live));
  item.set("predictedLiveState", item["targetState"]);
  set_unless_empty(item, "resourceVersion", step.live["metadata"]["resourceVersion"]);
  set_unless_empty(item, "modified", step.action != sync::Action::Keep);
  return item;
}

/// A plan does not hold on to what is as declared.
net::Task<> read_kept(kube::Client& client, sync::Step& step) {
  if (step.action == sync::Action::Keep) step.live = co_await client.find(step.resource.path(step.id.ns, step.id.name));
}

net::Task<Message> managed_resources(Context& context, Call& call) {
  hub::Mirror& mirror = context.mirror;
  const Value application = context.application(call, "get", "applicationName");
  sync::Delivery delivery{.target = target_of(mirror, application),
                          .lineage = hub::lineage_of(application, mirror.objects())};
  delivery.rendered = known(co_await render_target(mirror, delivery.target, Freshness::Polled));

  const std::unique_ptr<sync::Session> session = session_for_plans(mirror, delivery.target.cluster);
  announce(*session, delivery);
  const std::vector<sync::Desired> desired = known(co_await declare(*session, delivery));
  sync::ApplicationPlan plan =
      co_await plan_delivery(*session, delivery, desired, {.prune = false, .hooks = sync::PlanOptions::Hooks::None});

  std::erase_if(plan.steps, [&](const sync::Step& step) {
    return !step.tracked || step.action == sync::Action::Release || !is_asked_for(step.id, call.input);
  });
  co_await net::for_each(plan.steps, [&](sync::Step& step) { return read_kept(session->client, step); });
  std::ranges::sort(plan.steps, {}, &sync::Step::id);
  std::map<ObjectId, Value> declared;
  for (const sync::Desired& one : desired) declared[one.id] = one.object;
  const bool with_hints = call.request.header("content-type").starts_with("application/grpc");
  Value found = Value::list();
  for (const sync::Step& step : plan.steps) found.push_back(describe(step, declared[step.id], with_hints));
  co_return Value::map({{"items", found}});
}

/// The live states that a client sends are those of `managed_resources`, which hold the server's verdict already.
/// A dry run of whatever it sends would let a reader guess at Secrets.
net::Task<Message> server_side_diff(Context& context, Call& call) {
  context.application(call, "get", "appName");
  const std::span<const Value> resources = call.input["liveResources"].items();
  const std::span<const Value> targets = call.input["targetManifests"].items();
  if (resources.size() != targets.size())
    throw Failure(Code::InvalidArgument, "give one target manifest for each live resource");
  const auto read = [](const Value& text) {
    return text.text().empty() ? Value() : without_diff_hints(parse_json(text.text()));
  };
  Value answer = Value::map({{"items", Value::list()}, {"modified", false}});
  for (size_t index = 0; index < resources.size(); ++index) {
    const Value live = read(resources[index]["liveState"]);
    const Value target = read(targets[index]);
    Value item = identify(ObjectId::of(live.is_null() ? target : live));
    item.set("liveState", to_json(redacted(SensitiveFields(target).hide(live))));
    item.set("targetState", to_json(redacted(target, live)));
    for (Value* verdict : {&item, &answer}) set_unless_empty(*verdict, "modified", live != target);
    answer.edit("items").push_back(std::move(item));
  }
  co_return answer;
}

/// The source that a RevisionMetadataQuery means, at its revision.
source::Address asked_source(const Value& application, const Value& query) {
  std::vector<Value> sources = render::sources_of(application);
  if (query.contains("versionId")) {
    sources.clear();
    for (const Value& entry : application["status"]["history"].items()) {
      if (entry["id"].integer() == query["versionId"].integer())
        sources = render::sources_of(Value::map({{"spec", entry}}));
    }
  }
  const int64_t index = query["sourceIndex"].integer();
  if (index < 0 || index >= std::ssize(sources))
    throw Failure(Code::InvalidArgument, "the application has no such source");
  source::Address address = fleet::address_of(sources[index], project_of(application));
  address.revision = query["revision"].text();
  return address;
}

net::Task<Message> revision_metadata(Context& context, Call& call) {
  const Value application = context.application(call);
  const source::Address address = asked_source(application, call.input);
  if (!target_of(context.mirror, application).project.allows_repository(address.url)) {
    throw Failure(Code::PermissionDenied, "the project {} no longer allows that repository", project_of(application));
  }
  const auto read = [repositories = context.mirror.repositories(), address] { return repositories->commit(address); };
  const source::Commit commit = co_await with_repositories(context.mirror, {address.url}, Freshness::Polled, read);
  Value answer = Value::map();
  if (commit.date != Time()) answer.set("date", format_time(commit.date));
  set_unless_empty(answer, "author", commit.author);
  set_unless_empty(answer, "message", commit.message);
  set_unless_empty(answer, "tags", to_list(commit.tags));
  co_return answer;
}

net::Task<Message> chart_details(Context& context, Call& call) {
  const Value application = context.application(call);
  const source::Address address = asked_source(application, call.input);
  if (address.chart.empty() || !target_of(context.mirror, application).project.allows_repository(address.url)) {
    throw Failure(Code::InvalidArgument, "no chart found for application: {}", name_of(application));
  }
  const auto read = [repositories = context.mirror.repositories(), address] {
    return parse_yaml(*source::TreeReader(repositories->open(address).tree).read("Chart.yaml"));
  };
  const Value chart = co_await with_repositories(context.mirror, {address.url}, Freshness::Polled, read);
  Value answer = Value::map({{"description", chart["description"].text()}, {"home", chart["home"].text()}});
  for (const Value& maintainer : chart["maintainers"].items()) {
    const std::string_view email = maintainer["email"].text();
    answer.edit("maintainers")
        .push_back(maintainer["name"].string() + (email.empty() ? "" : fmt::format(" <{}>", email)));
  }
  co_return answer;
}

}  // namespace

void add_manifest_routes(Service& service) {
  service.add("GET /api/v1/applications/{name}/manifests", "GetManifests", "Render an application",
              "application.ApplicationManifestQuery", "repository.ManifestResponse", manifests);
  service.add("GET /api/v1/applications/{applicationName}/managed-resources", "ManagedResources",
              "Compare an application's objects with its cluster", "application.ResourcesQuery",
              "application.ManagedResourcesResponse", managed_resources);
  service.add("GET /api/v1/applications/{appName}/server-side-diff", "ServerSideDiff",
              "Compare managed resources with manifests", "application.ApplicationServerSideDiffQuery",
              "application.ApplicationServerSideDiffResponse", server_side_diff);
  service.add("GET /api/v1/applications/{name}/revisions/{revision}/metadata", "RevisionMetadata", "Describe a commit",
              "application.RevisionMetadataQuery", "RevisionMetadata", revision_metadata);
  service.add("GET /api/v1/applications/{name}/revisions/{revision}/chartdetails", "RevisionChartDetails",
              "Describe a version of a chart", "application.RevisionMetadataQuery", "ChartDetails", chart_details);
}

}  // namespace drover::server::argo
