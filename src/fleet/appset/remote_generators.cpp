#include <algorithm>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/text.hpp"
#include "fleet/appset/forges.hpp"
#include "fleet/appset/generators.hpp"
#include "fleet/appset/parameters.hpp"
#include "object/identity.hpp"
#include "object/secret.hpp"
#include "source/url.hpp"

namespace drover::fleet::appset {
namespace {

constexpr int64_t usual_interval = 1800;

/// Null while the hub has yet to be asked. A cluster's Secret is never found, so that no set can send it anywhere.
Value find_secret(Generation& generation, std::string_view ns, std::string_view name, Position position) {
  const Value* known = generation.inputs.hub.find(HubKind::Secret, ns, name);
  if (known != nullptr && labels_of(*known)[secret_type_label] != "cluster") return *known;
  if (known != nullptr) throw Error(position, "the Secret {} is a cluster's, which no generator may read", name);
  const Rows* secrets =
      generation.ask(about_hub("v1", "secrets", ns, fmt::format("{}!=cluster", secret_type_label)), position);
  if (secrets == nullptr) return {};
  const auto found = std::ranges::find(*secrets, name, name_of);
  if (found != secrets->end()) return *found;
  Diagnostic error = error_at(position, "there is no Secret \"{}\" in the namespace {}", name, ns);
  error.hint = "a command that does not reach the hub needs it among its files";
  throw Error(std::move(error));
}

std::string required_field(const Value& secret, std::string_view key, Position position) {
  std::string text(trim(secret_field(secret, key)));
  if (text.empty()) throw Error(position, "the Secret {} has no {}", name_of(secret), key);
  return text;
}

/// `address` is a repository's or a server's. Neither another port nor plain HTTP is that server.
bool is_served_by(const source::Url& address, const Value& request) {
  const source::Url api = source::Url::parse(request["api"].text());
  const bool is_same_host =
      api.host == address.host || (request["host"] == "github" && api.host == "api." + address.host);
  return !address.host.empty() && is_same_host && (api.scheme == "https" || address.scheme == "http") &&
         api.port == (address.is_http() ? address.port : "");
}

/// Whether the Secret says which server it is for, as a repository's does. Throws Error if that is another one.
bool is_bound(const Value& secret, const Value& request, Position position) {
  bool names_one = false;
  for (const std::string_view key : {"url", "githubAppEnterpriseBaseUrl"}) {
    const std::string address(trim(secret_field(secret, key)));
    if (is_served_by(source::Url::parse(address), request)) return true;
    names_one = names_one || !address.empty();
  }
  if (!names_one) return false;
  throw Error(position, "the Secret {} is for another host than {}", name_of(secret),
              source::Url::parse(request["api"].text()).origin());
}

/// A set's author chooses `api`, so only the Secret itself can allow one other than the host's public one.
void require_own_host(const Value& secret, const Value& request, Position position) {
  const std::string_view host = request["host"].text();
  if (is_bound(secret, request, position) || (host != "gitea" && request["api"] == api_base(host, {}))) return;
  const std::string origin = source::Url::parse(request["api"].text()).origin();
  throw Error(position, "the Secret {0} may go to {1} only if it says so: give it the key url with the value {1}",
              name_of(secret), origin);
}

std::string authority_for(const Generation& generation, const Value& reference, const Value& request) {
  if (reference.is_map()) {
    const Value& data = find_config(generation, namespace_of(generation.result.set), reference["configMapName"]);
    if (const Value* text = data.find(reference["key"].text())) return text->string();
    throw Error(reference.position_of("key"), "the ConfigMap has no key {}", reference["key"].text());
  }
  const Value* shared =
      generation.inputs.hub.find(HubKind::ConfigMap, generation.inputs.clusters.hub_namespace(), "argocd-tls-certs-cm");
  return shared == nullptr ? "" : (*shared)["data"][source::Url::parse(request["api"].text()).host].string();
}

/// The generator's entry for its host, with all that it refers to. Null while a Secret has yet to be read.
Value request_for_host(Generation& generation, const Value& generator) {
  std::string_view host;
  for (const auto& [key, value] : generator.entries()) {
    if (!value.is_map() || key == "values" || key == "template") continue;
    if (key != "github" && key != "gitlab" && key != "gitea") {
      throw Error(key.position(), "{} is not implemented: drover asks GitHub, GitLab and Gitea", key.text());
    }
    if (!host.empty()) throw Error(key.position(), "this generator already asks {}", host);
    host = key.text();
  }
  if (host.empty()) throw Error(generator.position(), "this generator needs github, gitlab or gitea");
  const Value& entry = generator[host];
  for (const std::string_view key : {"owner", "repo", "project", "organization", "group"}) {
    if (entry.contains(key) && entry[key].text().empty()) throw Error(entry.position_of(key), "{} is empty", key);
  }
  for (const Value& filter : generator["filters"].items()) {
    for (const auto& [key, pattern] : filter.entries()) {
      if (pattern.is_string()) passes(filter, key.text(), "");
    }
  }

  Value request = entry;
  request.set("host", host);
  request.set("api", api_base(host, entry["api"]));
  if (const Value& name = entry["appSecretName"]; !name.text().empty()) {
    const Value secret =
        find_secret(generation, generation.inputs.clusters.hub_namespace(), name.text(), name.position());
    if (secret.is_null()) return {};
    if (entry["api"].text().empty()) {
      request.set("api", api_base(host, Value(secret_field(secret, "githubAppEnterpriseBaseUrl")).at(name.position())));
    }
    require_own_host(secret, request, name.position());
    request.set("app", Value::map({{"id", required_field(secret, "githubAppID", name.position())},
                                   {"installation", trim(secret_field(secret, "githubAppInstallationID"))},
                                   {"key", required_field(secret, "githubAppPrivateKey", name.position())}}));
  } else if (const Value& reference = entry["tokenRef"]; reference.is_map()) {
    const Position position = reference.position_of("secretName");
    const Value secret =
        find_secret(generation, namespace_of(generation.result.set), reference["secretName"].text(), position);
    if (secret.is_null()) return {};
    // As in Argo CD's strict mode.
    if (labels_of(secret)[secret_type_label] != "scm-creds") {
      throw Error(position, "tokenRef reads the Secret {} only if it has the label {}: scm-creds", name_of(secret),
                  secret_type_label);
    }
    require_own_host(secret, request, position);
    request.set("token", required_field(secret, reference["key"].text(), reference.position_of("key")));
  }
  request.set("authority", authority_for(generation, entry["caRef"], request));
  return request;
}

/// None while the answer has yet to come.
Rows ask(Generation& generation, Question::Kind kind, const Value& generator, const Value& request) {
  if (request.is_null()) return {};
  const int64_t interval = generator["requeueAfterSeconds"].integer(usual_interval);
  if (interval < 0) throw Error(generator.position_of("requeueAfterSeconds"), "requeueAfterSeconds cannot be negative");
  const Rows* rows = generation.ask({kind, request, std::chrono::seconds(interval)}, generator.position());
  return rows == nullptr ? Rows() : *rows;
}

void add_short_forms(Value& row, std::string_view key, const std::string& name) {
  const std::string commit = row[key].string();
  row.set(name, commit.substr(0, 8));
  row.set(name + "_7", commit.substr(0, 7));
}

Value request_for_plugin(Generation& generation, const Value& generator) {
  const std::string& ns = generation.inputs.clusters.hub_namespace();
  const Value& name = generator["configMapRef"]["name"];
  const Value& data = find_config(generation, ns, name);
  const auto refuse = [&](std::string_view key, std::string_view need) {
    const Position own = data.position_of(key);
    return Error(own ? own : name.position(), "{} in the ConfigMap {} must be {}", key, name.text(), need);
  };
  static const RE2 reference(R"(\$(?:([^:]+):)?([^:]+))");
  static const RE2 digits(R"((\d{1,6}))");
  std::string secret_name;
  std::string key;
  int timeout = 0;
  const source::Url url = source::Url::parse(trim(data["baseUrl"].text()));
  if (!url.is_http() || !url.user.empty()) throw refuse("baseUrl", "an HTTP or HTTPS address with no password");
  if (!RE2::FullMatch(trim(data["token"].text()), reference, &secret_name, &key)) {
    throw refuse("token", "$KEY or $SECRET:KEY");
  }
  if (data.contains("requestTimeout") && !RE2::FullMatch(data["requestTimeout"].text(), digits, &timeout)) {
    throw refuse("requestTimeout", "a number of seconds, in quotes");
  }

  if (secret_name.empty()) secret_name = "argocd-secret";
  const Value secret = find_secret(generation, ns, secret_name, name.position());
  if (secret.is_null()) return {};
  Value request = Value::map({{"api", url.origin() + url.path.substr(0, url.path.find_last_not_of('/') + 1)},
                              {"token", required_field(secret, key, name.position())}});
  if (!is_bound(secret, request, name.position())) {
    request.set("allowedBy", Value::map({{"baseUrl", data["baseUrl"]},
                                         {"configMap", name},
                                         {"key", key},
                                         {"namespace", ns},
                                         {"reference", data["token"]},
                                         {"secret", secret_name}}));
  }
  if (timeout > 0) request.set("timeout", timeout);
  request.set("authority", authority_for(generation, {}, request));
  request.edit("body").set("applicationSetName", name_of(generation.result.set));
  request.edit("body").set("input", generator["input"].is_map() ? generator["input"] : Value::map());
  return request;
}

}  // namespace

Rows generate_pull_requests(Generation& generation, const Value& generator) {
  Value request = request_for_host(generation, generator);
  if (request.is_map()) request.set("continueOnRepoNotFoundError", generator["continueOnRepoNotFoundError"].boolean());
  const std::span<const Value> filters = generator["filters"].items();
  Rows rows;
  for (Value& row : ask(generation, Question::Kind::PullRequests, generator, request)) {
    const auto admits = [&](const Value& filter) {
      return passes(filter, "branchMatch", row["branch"]) && passes(filter, "titleMatch", row["title"]) &&
             passes(filter, "targetBranchMatch", row["target_branch"]);
    };
    if (!filters.empty() && std::ranges::none_of(filters, admits)) continue;
    row.set("branch_slug", branch_slug(row["branch"].text()));
    row.set("target_branch_slug", branch_slug(row["target_branch"].text()));
    add_short_forms(row, "head_sha", "head_short_sha");
    if (!generation.templating.is_go()) row.erase("labels");
    rows.push_back(generation.finish(row, generator["values"]));
  }
  return rows;
}

Rows generate_repositories(Generation& generation, const Value& generator) {
  const Value& protocol = generator["cloneProtocol"];
  if (!protocol.text().empty() && protocol != "ssh" && protocol != "https") {
    throw Error(protocol.position(), "cloneProtocol must be ssh or https");
  }
  Value request = request_for_host(generation, generator);
  if (request.is_map()) {
    request.set("cloneProtocol", protocol);
    request.set("filters", generator["filters"]);
  }
  static const RE2 digits(R"((\d+))");
  Rows rows = ask(generation, Question::Kind::Repositories, generator, request);
  for (Value& row : rows) {
    std::vector<std::string> labels;
    for (const Value& label : row["labels"].items()) labels.push_back(label.string());
    row.set("labels", fmt::format("{}", fmt::join(labels, ",")));
    row.set("branchNormalized", normalize_name(row["branch"].text()));
    add_short_forms(row, "sha", "short_sha");
    row = generation.finish(row, generator["values"]);
    // It is the one number that Go does not hold as a float.
    int64_t id = 0;
    if (generation.templating.is_go() && RE2::FullMatch(row["repository_id"].text(), digits, &id)) {
      row.set("repository_id", id);
    }
  }
  return rows;
}

Rows generate_plugin(Generation& generation, const Value& generator) {
  Rows rows = ask(generation, Question::Kind::Plugin, generator, request_for_plugin(generation, generator));
  const Value& parameters = generator["input"]["parameters"];
  for (Value& row : rows) {
    row.erase("generator");
    row.edit("generator").edit("input").set("parameters", parameters.is_map() ? parameters : Value::map());
    row = generation.finish(row, generator["values"]);
  }
  return rows;
}

}  // namespace drover::fleet::appset
