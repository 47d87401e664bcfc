#include <algorithm>

#include "object/secret.hpp"
#include "server/argo/hub_objects.hpp"
#include "server/argo/rendering.hpp"
#include "server/argo/repository_secret.hpp"
#include "server/argo/service.hpp"
#include "source/credentials.hpp"
#include "source/url.hpp"
#include "value/json.hpp"

namespace drover::server::argo {
namespace {

using Stored = RepositorySecret;

std::vector<Stored> visible(const Context& context, const Call& call, std::string_view type) {
  std::vector<Stored> found = Stored::all(context.mirror, type);
  std::erase_if(found, [&](const Stored& one) { return !call.caller.may(one.right_to("get")); });
  return found;
}

/// The project may be left out where only one has the repository.
Stored find(const Context& context, const Call& call, std::string_view type, const Stored& asked,
            const std::string& action) {
  std::vector<Stored> found = visible(context, call, type);
  std::erase_if(found, [&](const Stored& one) { return !one.is_at(asked.url); });
  if (found.size() > 1 || !asked.project.empty()) {
    const size_t before = std::erase_if(found, [&](const Stored& one) { return one.project != asked.project; });
    if (found.empty() && before > 1 && asked.project.empty()) {
      throw Failure(Code::InvalidArgument, "several projects have this repository: name one");
    }
  }
  call.require((found.empty() ? asked : found.front()).right_to(action));
  if (found.empty()) throw Failure(Code::NotFound, "repo '{}' not found", source::without_credentials(asked.url));
  return found.front();
}

/// All that it takes to reach the repository, were this its Secret.
std::vector<Value> credentials_with(const hub::Mirror& mirror, const Stored& repository) {
  std::vector<Value> objects = fleet::credentials_in(mirror.objects(), mirror.ns());
  std::erase_if(objects,
                [](const Value& object) { return labels_of(object)[fleet::secret_type_label] == Stored::repository; });
  objects.push_back(repository.secret);
  return objects;
}

/// Asks afresh, and apart from the controller, whose answers are those of the stored credentials.
net::Task<std::string> try_out(hub::Mirror& mirror, const Stored& repository) {
  const auto ask = [options = mirror.repositories()->options(), objects = credentials_with(mirror, repository),
                    address = repository.address()] {
    source::Repositories repositories(options);
    repositories.set_credentials(objects);
    repositories.contents(address);
    return std::string();
  };
  return with_repositories(mirror, {repository.url}, Freshness::Polled, ask);
}

bool inherits(const hub::Mirror& mirror, const Stored& repository) {
  if (repository.has_credentials()) return false;
  const auto access = attempt({}, [&](Diagnostics& warnings) {
    return source::Credentials(credentials_with(mirror, repository), warnings)
        .access_for(source::without_credentials(repository.url), repository.project);
  });
  return access.value && !(access.value->authorization().empty() && access.value->ssh_key.empty() &&
                           access.value->transport.key.empty());
}

Stored given_repository(const Context& context, const Call& call, const Value& message) {
  Stored given = Stored::from(message, Stored::repository, context.mirror.ns());
  if (!is_own_machine(call)) context.mirror.repositories()->require_remote(given.address());
  // A proxy of one's own would see a template's password. Any may apply, as a registry's Secret serves what is below
  // it.
  if (!message["proxy"].text().empty() && !given.has_credentials() &&
      !Stored::all(context.mirror, Stored::shared).empty()) {
    call.require(Stored{.url = given.url}.right_to("update"));
  }
  return given;
}

Digest subject_of(const Stored& repository) {
  return digest_of(repository.secret["data"]);
}

Value describe(const Context& context, const Stored& repository) {
  Value shown = repository.shown();
  shown.set("connectionState", context.repository_probes.result(subject_of(repository)).state);
  set_unless_empty(shown, "inheritedCreds", inherits(context.mirror, repository));
  return shown;
}

net::Task<std::vector<Value>> describe_all(Context& context, std::vector<Stored> repositories, bool afresh) {
  std::vector<Digest> subjects;
  for (const Stored& repository : repositories) {
    context.repository_probes.start(
        subjects.emplace_back(subject_of(repository)),
        [&mirror = context.mirror, repository] { return try_out(mirror, repository); }, afresh);
  }
  co_await context.repository_probes.await(subjects);
  std::vector<Value> described;
  described.reserve(repositories.size());
  for (const Stored& repository : repositories) described.push_back(describe(context, repository));
  co_return described;
}

net::Task<> replace(hub::Mirror& mirror, Stored stored, Stored given) {
  hub::Edit edit = hub::Edit::of_unchanged(stored.secret);
  edit.set("/data", stored.secret["data"], given.secret["data"]);
  co_await mirror.store.edit(edit);
}

net::Task<> create_or_upsert(Context& context, const Call& call, std::string_view type, Stored given) {
  const std::vector<Stored> all = Stored::all(context.mirror, type);
  const auto stored = std::ranges::find_if(
      all, [&](const Stored& one) { return one.project == given.project && one.is_at(given.url); });
  if (stored == all.end()) {
    co_await context.mirror.store.create(given.secret);
  } else if (stored->secret["data"] != given.secret["data"]) {
    require_upsert(call, type == Stored::shared ? "repository credentials" : "repository");
    call.require(stored->right_to("update"));
    co_await replace(context.mirror, *stored, given);
  }
}

/// No answer holds credentials, so what comes back with none keeps its own, unless they would take another way.
Stored keeping_credentials(const Stored& stored, Stored given) {
  const Value& before = stored.secret["data"];
  const Value after = given.secret["data"];
  const auto hidden = {"password", "bearerToken", "sshPrivateKey", "tlsClientCertData", "tlsClientCertKey"};
  if (std::ranges::any_of(hidden, [&](const char* key) { return after.contains(key); }) ||
      std::ranges::any_of(std::array{"username", "proxy"}, [&](const char* key) {
        return secret_field(given.secret, key) != stored.shown()[key].text();
      })) {
    return given;
  }
  for (const char* key : hidden) set_unless_empty(given.secret.edit("data"), key, before[key]);
  for (const char* key : {"url", "username", "proxy"}) set_unless_empty(given.secret.edit("data"), key, before[key]);
  return given;
}

Stored asked_repository(const Context& context, const Call& call, const std::string& action) {
  return find(context, call, Stored::repository, {{}, call.input["repo"].string(), call.input["appProject"].string()},
              action);
}

net::Task<Message> list(Context& context, Call& call) {
  co_return items(
      co_await describe_all(context, visible(context, call, Stored::repository), call.input["forceRefresh"].boolean()));
}

net::Task<Message> get(Context& context, Call& call) {
  co_return (
      co_await describe_all(context, {asked_repository(context, call, "get")}, call.input["forceRefresh"].boolean()))
      .front();
}

net::Task<Message> create(Context& context, Call& call) {
  const Stored given = given_repository(context, call, call.input["repo"]);
  if (!call.input["credsOnly"].boolean()) co_await try_out(context.mirror, given);
  co_await create_or_upsert(context, call, Stored::repository, given);
  co_return (co_await describe_all(context, {given}, true)).front();
}

net::Task<Message> update(Context& context, Call& call) {
  Stored given = given_repository(context, call, call.input["repo"]);
  const Stored stored = find(context, call, Stored::repository, given, "update");
  given = keeping_credentials(stored, std::move(given));
  co_await replace(context.mirror, stored, given);
  co_return (co_await describe_all(context, {given}, true)).front();
}

net::Task<Message> remove(Context& context, Call& call) {
  co_await context.mirror.store.remove(asked_repository(context, call, "delete").secret);
  co_return Message();
}

net::Task<Message> validate_access(Context& context, Call& call) {
  Value message = call.input;
  message.set("enableOCI", call.input["enableOci"]);
  message.set("insecureOCIForceHttp", call.input["insecureOciForceHttp"]);
  co_await try_out(context.mirror, given_repository(context, call, message));
  co_return Message();
}

net::Task<Message> list_templates(Context& context, Call& call) {
  std::vector<Value> described;
  for (const Stored& one : visible(context, call, Stored::shared)) described.push_back(one.shown());
  co_return items(std::move(described));
}

net::Task<Message> create_template(Context& context, Call& call) {
  const Stored given = Stored::from(call.input["creds"], Stored::shared, context.mirror.ns());
  co_await create_or_upsert(context, call, Stored::shared, given);
  co_return given.shown();
}

net::Task<Message> update_template(Context& context, Call& call) {
  const Stored given = Stored::from(call.input["creds"], Stored::shared, context.mirror.ns());
  const Stored stored = find(context, call, Stored::shared, given, "update");
  const Stored written = keeping_credentials(stored, given);
  co_await replace(context.mirror, stored, written);
  co_return written.shown();
}

net::Task<Message> remove_template(Context& context, Call& call) {
  co_await context.mirror.store.remove(
      find(context, call, Stored::shared, {{}, call.input["url"].string()}, "delete").secret);
  co_return Message();
}

/// `field` is the input's Repository or RepoCreds, or empty for the input itself.
Guard may(const char* action, std::string_view field) {
  return Guard::all_of([=](const Value& input) {
    const Value& given = field.empty() ? input : input[field];
    const Stored named = field == "creds" ? Stored{{}, given["url"].string()}
                                          : Stored{{}, given["repo"].string(), given["project"].string()};
    return std::vector{named.right_to(action)};
  });
}

}  // namespace

std::vector<Value> visible_repositories(const Context& context, const Call& call, std::string_view project) {
  std::vector<Value> described;
  for (const Stored& one : visible(context, call, Stored::repository)) {
    if (one.project == project) described.push_back(describe(context, one));
  }
  return described;
}

void add_repository_routes(Service& service) {
  service.add("GET /api/v1/repositories", "ListRepositories", "List repositories", "repository.RepoQuery",
              "RepositoryList", list);
  service.add("GET /api/v1/repositories/{repo}", "Get", "Get a repository", "repository.RepoQuery", "Repository", get);
  service
      .add("POST /api/v1/repositories", "CreateRepository", "Add a repository", "repository.RepoCreateRequest",
           "Repository", create, may("create", "repo"))
      .body = "repo";
  service
      .add("PUT /api/v1/repositories/{repo.repo}", "UpdateRepository", "Change a repository",
           "repository.RepoUpdateRequest", "Repository", update, may("update", "repo"))
      .body = "repo";
  service.add("DELETE /api/v1/repositories/{repo}", "DeleteRepository", "Remove a repository", "repository.RepoQuery",
              "repository.RepoResponse", remove);
  service
      .add("POST /api/v1/repositories/{repo}/validate", "ValidateAccess", "Try credentials out",
           "repository.RepoAccessQuery", "repository.RepoResponse", validate_access, may("create", ""))
      .only_reads = true;
}

void add_template_routes(Service& service) {
  service.add("GET /api/v1/repocreds", "ListRepositoryCredentials", "List credential templates",
              "repocreds.RepoCredsQuery", "RepoCredsList", list_templates);
  service
      .add("POST /api/v1/repocreds", "CreateRepositoryCredentials", "Add a credential template",
           "repocreds.RepoCredsCreateRequest", "RepoCreds", create_template, may("create", "creds"))
      .body = "creds";
  service
      .add("PUT /api/v1/repocreds/{creds.url}", "UpdateRepositoryCredentials", "Change a credential template",
           "repocreds.RepoCredsUpdateRequest", "RepoCreds", update_template, may("update", "creds"))
      .body = "creds";
  service.add("DELETE /api/v1/repocreds/{url}", "DeleteRepositoryCredentials", "Remove a credential template",
              "repocreds.RepoCredsDeleteRequest", "repocreds.RepoCredsResponse", remove_template);
}

}  // namespace drover::server::argo
