#include "server/webhooks.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "access/jwt.hpp"
#include "base/text.hpp"
#include "hub/log.hpp"
#include "hub/metadata_edits.hpp"
#include "hub/pushes.hpp"
#include "server/argo/hub_objects.hpp"
#include "source/url.hpp"
#include "value/json.hpp"
#include "value/patch.hpp"

namespace drover::server {
namespace {

using Words = std::vector<std::string_view>;

/// One way in which a host shows that it knows a key of argocd-secret.
struct Proof {
  std::string_view key;
  std::string_view header;
  bool signs = true;  ///< the body, or else it sends the key itself
};

struct Host {
  std::string_view name;
  std::string_view marker;  ///< a header that tells it from the hosts after it
  std::string_view event_header;
  std::vector<Proof> proofs;  ///< the first whose key is set counts
  Words pushes;
  Words pull_requests;
};

const Host& host_of(const HttpRequest& request) {
  // Gitea sends GitHub's headers too.
  static const Host hosts[] = {
      {"Gitea",
       "x-gogs-event",
       "x-gogs-event",
       {{"webhook.gitea.secret", "x-gogs-signature"}, {"webhook.gogs.secret", "x-gogs-signature"}},
       {"push", "create", "delete"},
       {"pull_request"}},
      {"GitHub",
       "x-github-event",
       "x-github-event",
       {{"webhook.github.secret", "x-hub-signature-256"}},
       {"push", "create", "delete"},
       {"pull_request"}},
      {"GitLab",
       "x-gitlab-event",
       "x-gitlab-event",
       {{"webhook.gitlab.secret", "x-gitlab-token", false}},
       {"Push Hook", "Tag Push Hook", "System Hook"},
       {"Merge Request Hook"}},
      {"Bitbucket Cloud",
       "x-hook-uuid",
       "x-event-key",
       {{"webhook.bitbucket.secret", "x-hub-signature"}, {"webhook.bitbucket.uuid", "x-hook-uuid", false}},
       {"repo:push"}},
      {"Bitbucket Server",
       "x-event-key",
       "x-event-key",
       {{"webhook.bitbucketserver.secret", "x-hub-signature"}},
       {"repo:refs_changed", "mirror:repo_synchronized", "pr:merged"}},
  };
  for (const Host& host : hosts) {
    if (!request.header(host.marker).empty()) return host;
  }
  throw Failure(Code::InvalidArgument, "the request has no event header of GitHub, GitLab, Gitea or Bitbucket");
}

void require_proof(const Host& host, const HttpRequest& request, const access::Secrets& secrets) {
  const Value fields = secrets.get(access::main_secret);
  for (const Proof& proof : host.proofs) {
    const std::string_view written = trim(fields[proof.key].text());
    if (written.empty()) continue;
    // A reference that leads nowhere is not a key: its text may be in Git for all to read.
    const std::string key = secrets.resolve(written).value_or("");
    std::string_view given = request.header(proof.header);
    if (proof.signs && given.starts_with("sha256=")) given.remove_prefix(given.find('=') + 1);
    if (!key.empty() && access::is_same_secret(given, proof.signs ? to_hex(hmac_sha256(key, request.body)) : key))
      return;
    throw Failure(Code::Unauthenticated, "{} does not agree with {} in argocd-secret", proof.header, proof.key);
  }
  throw Failure(Code::Unauthenticated, "webhooks from {} need {} in argocd-secret", host.name, host.proofs.front().key);
}

Value payload_of(const HttpRequest& request) {
  constexpr std::string_view form_field = "payload=";
  if (!request.body.starts_with(form_field)) return parse_json(request.body);
  return parse_json(source::percent_decode(replace_all(request.body.substr(form_field.size()), "+", " ")));
}

/// Each host writes some of these. SSH may have a host name of its own.
std::set<std::string> repositories_in(const Value& payload) {
  const Value& repository = payload["repository"];
  std::vector<Value> urls{repository["html_url"],
                          repository["clone_url"],
                          repository["ssh_url"],
                          repository["links"]["html"]["href"],
                          payload["project"]["git_http_url"],
                          payload["project"]["git_ssh_url"],
                          payload["project"]["web_url"]};
  for (const Value& link : repository["links"]["clone"].items()) urls.push_back(link["href"]);
  std::set<std::string> names;
  for (const Value& url : urls) {
    if (!url.text().empty()) names.insert(hub::repository_name(url.text()));
  }
  return names;
}

bool lists_pull_requests_of(const Value& generators, const Value& payload) {
  const std::string name = to_lower(payload["repository"]["full_name"].text());
  return std::ranges::any_of(generators.items(), [&](const Value& generator) {
    for (const auto& [host, asked] : generator["pullRequest"].entries()) {
      if (to_lower(fmt::format("{}/{}", asked["owner"].text(), asked["repo"].text())) == name) return true;
      const std::string project = to_lower(scalar_text(asked["project"]));
      if (host == "gitlab" && (project == scalar_text(payload["project"]["id"]) ||
                               project == to_lower(payload["project"]["path_with_namespace"].text()))) {
        return true;
      }
    }
    return lists_pull_requests_of(generator["matrix"]["generators"], payload) ||
           lists_pull_requests_of(generator["merge"]["generators"], payload);
  });
}

net::Task<size_t> refresh_sets(hub::Mirror& mirror, Value payload) {
  std::vector<Value> sets = mirror.objects().all(fleet::HubKind::ApplicationSet, mirror.ns());
  std::erase_if(sets, [&](const Value& set) { return !lists_pull_requests_of(set["spec"]["generators"], payload); });
  const auto mark = [](hub::Edit& edit) { hub::annotate(edit, "argocd.argoproj.io/application-set-refresh", "true"); };
  co_await net::for_each(sets, [&](const Value& set) { return net::discard(argo::edit(mirror, set, mark)); });
  co_return sets.size();
}

net::Task<Message> receive(hub::Mirror& mirror, const access::Secrets& secrets, hub::PushAnnouncer& announcer,
                           Call& call) {
  const Host& host = host_of(call.request);
  call.caller = {};
  require_proof(host, call.request, secrets);
  call.caller.name = host.name;
  const std::string_view event = call.request.header(host.event_header);
  std::set<std::string> repositories;
  size_t sets = 0;
  if (std::ranges::count(host.pushes, event) > 0) {
    repositories = repositories_in(payload_of(call.request));
    co_await announcer.announce(repositories);
    hub::log_event("{} tells of a push to {}", host.name, fmt::join(repositories, ", "));
  } else if (std::ranges::count(host.pull_requests, event) > 0) {
    sets = co_await refresh_sets(mirror, payload_of(call.request));
  }
  co_return Value::map({{"applicationSets", sets}, {"repositories", to_list(repositories)}});
}

}  // namespace

Routes webhook_routes(hub::Mirror& mirror, const access::Secrets& secrets) {
  const auto announcer = std::make_shared<hub::PushAnnouncer>(mirror.client, mirror.ns());
  return {
      {.http = "POST /api/webhook",
       .summary = "Take a Git host's signed news of a push or a pull request",
       .answers = "WebhookAnswer",
       .guard = Guard::anyone(),
       .handle = [&mirror, &secrets, announcer](Call& call) { return receive(mirror, secrets, *announcer, call); }}};
}

}  // namespace drover::server
