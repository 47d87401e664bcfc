#include <algorithm>

#include <fmt/format.h>

#include "cli/remote/commands.hpp"
#include "cli/remote/fields.hpp"
#include "cli/remote/group.hpp"
#include "cli/remote/input.hpp"
#include "cli/remote/output.hpp"
#include "source/url.hpp"

namespace drover::cli::remote {
namespace {

constexpr std::string_view other_credentials = "give a password, a token or an SSH key";

// clang-format off
constexpr Field repository_fields[] = {
  {"--type", "TYPE", "type", "git, helm or oci [git]"},
  {"--name", "NAME", "name", "Its name, which a Helm repository needs"},
  {"--project", "NAME", "project", "Reserve it for an AppProject"},
  {"--username", "NAME", "username", "The user"},
  {"--password", "TEXT", "password", "The user's password or token; asked for if it is left out"},
  {"--bearer-token", "TOKEN", "bearerToken", "A token in place of both"},
  {"--force-http-basic-auth", "", "forceHttpBasicAuth", "Send the password before the server asks", as_switch},
  {"--ssh-private-key-path", "FILE", "sshPrivateKey", "The key for an SSH address", as_file},
  {"--tls-client-cert-path", "FILE", "tlsClientCertData", "A client certificate", as_file},
  {"--tls-client-cert-key-path", "FILE", "tlsClientCertKey", "Its key", as_file},
  {"--insecure-skip-server-verification", "", "insecure", "Check neither certificate nor host key", as_switch},
  {"--insecure-ignore-host-key", "", "insecureIgnoreHostKey", "An older name for that", as_switch},
  {"--enable-oci", "", "enableOCI", "The Helm repository is an OCI registry", as_switch},
  {"--insecure-oci-force-http", "", "insecureOCIForceHttp", "Reach the registry without TLS", as_switch},
  {"--proxy", "URL", "proxy", "Reach it through this proxy"},
  {"--no-proxy", "HOSTS", "noProxy", "But not these hosts"},
  {"--enable-lfs", "", "", "it does not fetch Git LFS files"},
  {"--depth", "", "", "it fetches whole histories"},
  {"--webhook-manifest-cache-warm-disabled", "", "", "it renders again only what a commit touches"},
  {"--github-app-id,--github-app-installation-id,--github-app-private-key-path,--github-app-enterprise-base-url", "",
   "", other_credentials},
  {"--gcp-service-account-key-path", "", "", other_credentials},
  {"--use-azure-workload-identity,--azure-active-directory-endpoint,--azure-service-principal-client-id,"
   "--azure-service-principal-client-secret,--azure-service-principal-tenant-id", "", "", other_credentials},
};
// clang-format on

struct Options {
  std::string url;
  Words urls;
  std::string project;
  std::string refresh;
  bool upsert = false;
  FieldFlags repository{repository_fields};
};

void check(const Value& repository) {
  const source::Url url = source::Url::parse(repository["repo"].text());
  const Value& type = repository["type"];
  const std::vector<std::pair<bool, std::string_view>> faults{
      {type != "git" && type != "helm" && type != "oci", "--type takes git, helm or oci"},
      {type == "helm" && !repository.contains("name"), "a Helm repository needs --name"},
      {repository.contains("sshPrivateKey") && url.scheme != "ssh",
       "--ssh-private-key-path is only for an SSH address"},
      {repository.contains("tlsClientCertData") != repository.contains("tlsClientCertKey"),
       "--tls-client-cert-path and --tls-client-cert-key-path go together"},
      {repository.contains("bearerToken") && repository.contains("password"),
       "give only one of --bearer-token and --password"},
      {repository.contains("bearerToken") && url.scheme != "https", "--bearer-token is only for an HTTPS address"}};
  for (const auto& [is_there, message] : faults) {
    if (is_there) throw Error({}, "{}", message);
  }
}

void add(Client& client, const Options& options) {
  Value repository = Value::map({{"repo", options.url}, {"type", "git"}});
  options.repository.set(repository);
  check(repository);
  if (repository.contains("username") && !repository.contains("password") && !repository.contains("bearerToken")) {
    repository.set("password", ask_secret("Password"));
  }
  client.call("POST", path_of({"repositories"}), Value::map({{"upsert", options.upsert}}), repository);
  print_line(fmt::format("Repository '{}' added", source::without_credentials(options.url)));
}

Listing repository_listing() {
  const auto row = [](const Value& repository) -> Row {
    const Value& state = repository["connectionState"];
    const bool has_own =
        std::ranges::any_of(Words{"username", "password", "bearerToken", "sshPrivateKey", "tlsClientCertData"},
                            [&](const std::string& key) { return !repository[key].text().empty(); });
    return {repository["type"].string(),
            repository["name"].string(),
            repository["repo"].string(),
            true_or_false(repository["insecure"].boolean() || repository["insecureIgnoreHostKey"].boolean()),
            true_or_false(repository["enableOCI"]),
            true_or_false(repository["enableLfs"]),
            repository["inheritedCreds"].boolean() ? "inherited" : true_or_false(has_own),
            state["status"].string(),
            state["message"].string(),
            repository["project"].string()};
  };
  return {{"TYPE", "NAME", "REPO", "INSECURE", "OCI", "LFS", "CREDS", "STATUS", "MESSAGE", "PROJECT"},
          row,
          [](const Value& repository) { return repository["repo"].string(); }};
}

Value query_for(const Options& options) {
  return Value::map({{"forceRefresh", !options.refresh.empty()}, {"appProject", options.project}});
}

void list(Client& client, const Options& options) {
  print_list(client.get(path_of({"repositories"}), query_for(options))["items"], client.common.format,
             repository_listing());
}

void get(Client& client, const Options& options) {
  const Value repository = client.get(path_of({"repositories", options.url}), query_for(options));
  if (!print_data(repository, client.common.format))
    print_list(Value::list({repository}), client.common.format, repository_listing());
}

void remove_repositories(Client& client, const Options& options) {
  for (const std::string& url : options.urls) {
    client.call("DELETE", path_of({"repositories", url}), query_for(options));
    print_line(fmt::format("Repository '{}' removed", source::without_credentials(url)));
  }
}

}  // namespace

Command repo_command(const CommonOptions& common) {
  Group<Options> group(common, "repo", "Add, show and remove repositories' credentials");
  Options& to = group.options();
  const Flag url = argument("URL", &to.url);
  const Flag project{"--project", &to.project, "NAME", "The AppProject that it is reserved for"};
  const Flag refresh{"--refresh", &to.refresh, "", "Try the connection again", {"hard"}};
  const Formats formats = object_formats({Format::Url, Format::Name});
  group.add("add", "Add a repository, if it can be read",
            Flags{url, {"--upsert", &to.upsert, "", "Replace one that is there"}} + to.repository.to_set(), add,
            {"https://git.example.com/shop.git --username deploy",
             "git@git.example.com:shop.git --ssh-private-key-path ~/.ssh/deploy",
             "https://charts.example.com --type helm --name charts"});
  group.add("list", "List repositories", {refresh}, list, {""}, formats);
  group.add("get", "Show a repository", {url, project, refresh}, get, {"https://git.example.com/shop.git"}, formats);
  group.add("rm", "Remove repositories", {argument("URL", &to.urls), project}, remove_repositories,
            {"https://git.example.com/shop.git"});
  return group.finish();
}

}  // namespace drover::cli::remote
