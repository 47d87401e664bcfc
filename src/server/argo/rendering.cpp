#include "server/argo/rendering.hpp"

#include "check/renders.hpp"
#include "fleet/expand.hpp"
#include "hub/lineage.hpp"
#include "server/argo/hub_objects.hpp"

namespace drover::server::argo {

fleet::Target target_of(const hub::Mirror& mirror, const Value& application) {
  Outcome<fleet::Target> target = fleet::Admission(mirror.objects(), *mirror.clusters())
                                      .admit(application, hub::parent_of(application, mirror.objects()));
  require_valid(target.diagnostics, application);
  return std::move(*target.value);
}

net::Task<hub::Followed> follow_repositories(hub::Mirror& mirror, std::vector<std::string> urls, Freshness freshness) {
  hub::Followed followed;
  followed.reserve(urls.size());
  for (const std::string& url : urls) followed.push_back(mirror.poller.follow(url));
  // Through the poller, so that the controller hears of each commit that an answer shows.
  co_await (freshness == Freshness::Now ? refresh_all(followed) : net::discard(refresh_stale(followed)));
  co_return followed;
}

std::unique_ptr<sync::Session> session_for_plans(hub::Mirror& mirror, const fleet::Cluster& cluster) {
  const std::shared_ptr<hub::ClusterLink> link = mirror.pool.open(cluster);
  auto session = std::make_unique<sync::Session>(link->client.connection());
  session->live.lists_once = true;
  session->live.use(link->live.settings());
  session->declared_server = link->declared_server;
  session->drift = link->drift;
  session->claims = link->claims;
  session->expected_kinds = link->expected_kinds;
  session->expected_namespaces = link->expected_namespaces;
  return session;
}

net::Task<Outcome<render::Rendered>> render_target(hub::Mirror& mirror, fleet::Target target, Freshness freshness) {
  const auto render = [renderer = mirror.renderer(), target](const render::Request& request) {
    return check::render_checked(*renderer, request, target);
  };
  co_return co_await with_render_request(mirror, target, freshness, render);
}

Value at_revisions(Value application, const Value& request) {
  const size_t count = application["spec"]["sources"].size();
  const bool names_one = !request["revision"].text().empty();
  if (count == 0 && request["revisions"].empty()) {
    if (names_one) application.edit("spec").edit("source").set("targetRevision", request["revision"]);
    return application;
  }
  const std::span<const Value> positions = request["sourcePositions"].items();
  if (names_one || positions.size() != request["revisions"].size()) {
    throw Failure(Code::InvalidArgument, "with several sources, give revisions and as many sourcePositions");
  }
  for (size_t index = 0; index < positions.size(); ++index) {
    const int64_t position = positions[index].integer();
    if (position < 1 || std::cmp_greater(position, count)) {
      throw Failure(Code::InvalidArgument, "the source position {} is not from 1 to {}", position, count);
    }
    application.edit("spec").edit("sources").edit_items()[position - 1].set("targetRevision",
                                                                            request["revisions"].items()[index]);
  }
  return application;
}

}  // namespace drover::server::argo
