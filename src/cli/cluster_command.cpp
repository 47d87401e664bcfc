#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/consent.hpp"
#include "cli/remote/group.hpp"
#include "cli/remote/output.hpp"
#include "cli/terminal.hpp"
#include "hub/cluster_registry.hpp"
#include "hub/cluster_report.hpp"
#include "kube/kubeconfig.hpp"

namespace drover::cli {
namespace {

using remote::Client;
using remote::print_line;
using remote::Words;

struct ClusterFlags {
  std::string subject;
  Words subjects;
  Words labels;
  Words annotations;
  Words namespaces;
  Words exec_arguments;
  Words exec_environment;
  std::string proxy;
  bool cluster_resources = false;
  bool in_cluster = false;
  bool yes = false;
  hub::Registration registration;
};

struct Hub {
  explicit Hub(const CommonOptions& common)
      : kubeconfig(kube::Kubeconfig::load(common.kubeconfig)),
        client(kubeconfig.connection(common.context)),
        registry(client, common.hub_namespace) {}

  kube::Kubeconfig kubeconfig;
  kube::Client client;
  hub::ClusterRegistry registry;
};

/// From KEY=VALUE, and from KEY- for a key to remove.
Value to_changes(const Words& words, std::string_view flag) {
  Value changes;
  for (const std::string& word : words) {
    if (const size_t equals = word.find('='); equals != std::string::npos) {
      changes.set(word.substr(0, equals), word.substr(equals + 1));
    } else if (word.ends_with('-')) {
      changes.set(word.substr(0, word.size() - 1), {});
    } else {
      throw Error({}, "{} takes KEY=VALUE", flag);
    }
  }
  return changes;
}

hub::ClusterSettings settings_of(const ClusterFlags& flags) {
  hub::ClusterSettings settings = flags.registration.settings;
  settings.labels = to_changes(flags.labels, "--label");
  settings.annotations = to_changes(flags.annotations, "--annotation");
  if (!flags.namespaces.empty()) settings.namespaces = flags.namespaces == Words{"*"} ? Words() : flags.namespaces;
  if (flags.cluster_resources || settings.namespaces) settings.cluster_resources = flags.cluster_resources;
  return settings;
}

hub::Registration registration_of(const ClusterFlags& flags) {
  hub::Registration registration = flags.registration;
  registration.settings = settings_of(flags);
  if (registration.name.empty()) registration.name = flags.subject;
  if (flags.in_cluster) registration.server = fleet::hub_server;
  Value& config = registration.config;
  if (!flags.exec_arguments.empty()) config.edit("execProviderConfig").set("args", to_list(flags.exec_arguments));
  if (!flags.exec_environment.empty()) {
    config.edit("execProviderConfig").set("env", to_changes(flags.exec_environment, "--exec-command-env"));
  }
  if (config.contains("execProviderConfig")) {
    Value& exec = config.edit("execProviderConfig");
    if (!exec.contains("command")) throw Error({}, "the --exec-command flags need --exec-command itself");
    if (!exec.contains("apiVersion")) exec.set("apiVersion", "client.authentication.k8s.io/v1beta1");
  }
  if (config.contains("awsAuthConfig") && !config["awsAuthConfig"].contains("clusterName")) {
    throw Error({}, "the --aws flags need --aws-cluster-name");
  }
  if (config.size() + (registration.service_account.empty() ? 0 : 1) > 1) {
    throw Error({}, "give only one of --service-account, --exec-command and --aws-cluster-name");
  }
  return registration;
}

kube::Connection admin_of(const kube::Kubeconfig& kubeconfig, const ClusterFlags& flags) {
  kube::Connection admin = kubeconfig.connection(flags.subject);
  if (!flags.proxy.empty()) admin.transport.proxy = flags.proxy;
  return admin;
}

void ask_for_account(const kube::Connection& admin, const hub::Registration& registration, const ClusterFlags& flags) {
  if (!registration.needs_account() || !registration.service_account.empty() || flags.yes) return;
  const std::string scope = flags.namespaces.empty() ? "" : fmt::format(" in {}", fmt::join(flags.namespaces, ", "));
  require_consent(fmt::format("Create a ServiceAccount on {} with all rights{}?", admin.server, scope));
}

int add(const CommonOptions& common, const ClusterFlags& flags) {
  const hub::Registration registration = registration_of(flags);
  Hub hub(common);
  const kube::Connection admin = admin_of(hub.kubeconfig, flags);
  const bool is_hub = trim(admin.server, "/") == trim(hub.client.connection().server, "/");
  if (!is_hub && registration.server == fleet::hub_server) {
    throw Error(Diagnostic{.message = fmt::format("the context {} is not the hub", flags.subject),
                           .hint = "with --in-cluster, its Applications would be installed on the hub"});
  }
  if (is_hub && !flags.in_cluster) {
    throw Error(Diagnostic{.message = fmt::format("the context {} is the hub itself", flags.subject),
                           .hint = "--context names the hub; to add the hub as a cluster, give --in-cluster"});
  }
  ask_for_account(admin, registration, flags);
  print_line(fmt::format("Cluster '{}' added", net::run(hub.registry.add(admin, registration))));
  return 0;
}

remote::Row row_of(const Value& cluster) {
  const Value& state = cluster["info"]["connectionState"];
  const size_t namespaces = cluster["namespaces"].size();
  return {cluster["server"].string() + (namespaces == 0 ? "" : fmt::format(" ({})", count_of(namespaces, "namespace"))),
          cluster["name"].string(),
          cluster["info"]["serverVersion"].string(),
          state["status"].string(),
          state["message"].string(),
          cluster["project"].string()};
}

void show(const std::vector<Value>& clusters, Format format) {
  remote::print_list(
      Value::list(clusters), format,
      {{"SERVER", "NAME", "VERSION", "STATUS", "MESSAGE", "PROJECT"}, row_of, [format](const Value& cluster) {
         return cluster[format == Format::Name ? "name" : "server"].string();
       }});
}

void show_list(std::vector<Value> clusters, const CommonOptions& common) {
  std::erase_if(clusters, [&](const Value& cluster) {
    return !common.clusters.empty() && std::ranges::count(common.clusters, cluster["name"].text()) == 0;
  });
  show(clusters, common.format);
}

void show_each(const std::vector<Value>& clusters, Format format) {
  if (format == Format::Text) format = Format::Yaml;
  if (clusters.size() != 1 || !remote::print_data(clusters.front(), format)) show(clusters, format);
}

int list(const CommonOptions& common, const ClusterFlags&) {
  const fleet::Clusters clusters = net::run(Hub(common).registry.list());
  std::vector<Value> described;
  std::ranges::transform(clusters.all(), std::back_inserter(described), hub::describe_cluster);
  show_list(described, common);
  report(clusters.diagnostics());
  return has_errors(clusters.diagnostics()) ? 1 : 0;
}

int get(const CommonOptions& common, const ClusterFlags& flags) {
  Hub hub(common);
  std::vector<Value> described;
  described.reserve(flags.subjects.size());
  for (const std::string& one : flags.subjects)
    described.push_back(hub::describe_cluster(net::run(hub.registry.get(one))));
  show_each(described, common.format);
  return 0;
}

hub::ClusterSettings changes_of(const ClusterFlags& flags) {
  hub::ClusterSettings settings = settings_of(flags);
  if (settings.labels.empty() && settings.annotations.empty() && !settings.project && !settings.cluster_resources) {
    throw Error({}, "give something to set, such as --label KEY=VALUE");
  }
  return settings;
}

int set(const CommonOptions& common, const ClusterFlags& flags) {
  const hub::ClusterSettings settings = changes_of(flags);
  Hub hub(common);
  const fleet::Cluster cluster = net::run(hub.registry.get(flags.subject));
  net::run(hub.registry.set(cluster, settings));
  print_line(fmt::format("Cluster '{}' updated.", cluster.name));
  return 0;
}

/// Only an administrator's context can do it all, since the account would lose its rights halfway.
void revoke(const CommonOptions& common, const Value& cluster) {
  const std::optional<hub::Account> account = hub::described_account(cluster);
  if (!account) return;
  const Outcome<bool> revoked = attempt({}, [&](Diagnostics&) {
    const kube::Kubeconfig kubeconfig = kube::Kubeconfig::load(common.kubeconfig);
    // By server, since a context that has the cluster's name may be another cluster.
    const std::optional<std::string> context = kubeconfig.find_context("", cluster["server"].text());
    if (!context) throw Error({}, "the kubeconfig has no context for it");
    kube::Client admin(kubeconfig.connection(*context));
    return net::run(hub::revoke_access(admin, *account));
  });
  if (revoked.value) return;
  report({warning_at("account-left", {}, "drover's ServiceAccount is still on the cluster {}: {}",
                     cluster["name"].text(), describe_errors(revoked.diagnostics))});
}

void ask_for_removal(const ClusterFlags& flags) {
  if (!flags.yes)
    require_consent(fmt::format("Stop managing {}? What runs there stays.", fmt::join(flags.subjects, ", ")));
}

int remove_clusters(const CommonOptions& common, const ClusterFlags& flags) {
  Hub hub(common);
  std::vector<fleet::Cluster> clusters;
  clusters.reserve(flags.subjects.size());
  for (const std::string& subject : flags.subjects) clusters.push_back(net::run(hub.registry.get(subject)));
  for (const fleet::Cluster& cluster : clusters) net::run(hub.registry.check_removal(cluster));
  ask_for_removal(flags);
  for (const fleet::Cluster& cluster : clusters) {
    net::run(hub.registry.remove(cluster));
    const bool stays = hub::is_kept_by_ocm(cluster.managed_cluster);
    print_line(fmt::format("Cluster '{}' removed{}", cluster.name, stays ? "; OCM keeps its ManagedCluster" : ""));
    revoke(common, hub::describe_cluster(cluster));
  }
  return 0;
}

// The same after a login.
namespace through_api {

Value call(Client& client, std::string_view method, std::string_view cluster, Value query = {},
           const Value& body = {}) {
  query.set("id.type", contains(cluster, "://") ? "url" : "name");
  return client.call(method, remote::path_of({"clusters", cluster}), query, body);
}

std::vector<Value> fetch_all(Client& client, const Words& subjects) {
  std::vector<Value> clusters;
  clusters.reserve(subjects.size());
  for (const std::string& subject : subjects) clusters.push_back(call(client, "GET", subject));
  return clusters;
}

void add(Client& client, const ClusterFlags& flags) {
  const hub::Registration registration = registration_of(flags);
  const kube::Connection admin = admin_of(kube::Kubeconfig::load(client.common.kubeconfig), flags);
  if (!registration.config.empty()) {
    throw Error(Diagnostic{.message = "the API takes no credential plugin, since the server would run it",
                           .hint = "--core registers the cluster through the hub's kubeconfig"});
  }
  // Asked first, so that a refusal leaves no account behind on the cluster.
  const std::string project = registration.settings.project.value_or("");
  const std::string object = (project.empty() ? "" : project + "/") +
                             std::string(trim(registration.server.empty() ? admin.server : registration.server, "/"));
  const Value right = client.get(remote::path_of({"account", "can-i", "clusters", "create", object}));
  if (right["value"] != "yes")
    throw Error({}, "{}", right.contains("reason") ? right["reason"].text() : "permission denied: clusters, create");
  const Value earlier =
      client.find(remote::path_of({"clusters", registration.name}), Value::map({{"id.type", "name"}}));
  ask_for_account(admin, registration, flags);
  const Value cluster =
      net::run(hub::prepare_cluster(admin, registration, earlier["name"] == registration.name ? earlier : Value()));
  const Value added =
      client.call("POST", remote::path_of({"clusters"}), Value::map({{"upsert", registration.upsert}}), cluster);
  print_line(fmt::format("Cluster '{}' added", cluster["server"].text()));
  const auto account_in = [](const Value& described) { return described["config"]["serviceAccount"]; };
  if (earlier["server"] == added["server"] && account_in(earlier) != account_in(added)) revoke(client.common, earlier);
}

void list(Client& client, const ClusterFlags&) {
  Value clusters = client.get(remote::path_of({"clusters"}))["items"];
  show_list(clusters.edit_items(), client.common);
}

void get(Client& client, const ClusterFlags& flags) {
  show_each(fetch_all(client, flags.subjects), client.common.format);
}

void set(Client& client, const ClusterFlags& flags) {
  const hub::ClusterSettings settings = changes_of(flags);
  const Value before = call(client, "GET", flags.subject);
  const Value after = hub::with_settings(before, settings);
  Value changed;
  Value fields;
  for (const auto& [key, value] : after.entries()) {
    if (before[key.text()] == value) continue;
    changed.set(key.text(), value);
    fields.push_back(key);
  }
  if (!fields.empty()) call(client, "PUT", flags.subject, Value::map({{"updatedFields", fields}}), changed);
  print_line(fmt::format("Cluster '{}' updated.", before["name"].text()));
}

void remove_clusters(Client& client, const ClusterFlags& flags) {
  const std::vector<Value> clusters = fetch_all(client, flags.subjects);
  ask_for_removal(flags);
  for (const Value& cluster : clusters) {
    call(client, "DELETE", cluster["name"].text());
    print_line(fmt::format("Cluster '{}' removed", cluster["name"].text()));
    revoke(client.common, cluster);
  }
}

}  // namespace through_api

Flags settings_flags(ClusterFlags& flags) {
  const Flag::Setter project = [&flags](const std::string& name) { flags.registration.settings.project = name; };
  return {{"--label", &flags.labels, "KEY=VALUE", "Set a label; KEY- removes it"},
          {"--annotation", &flags.annotations, "KEY=VALUE", "Set an annotation; KEY- removes it"},
          {"--project", project, "NAME", "Reserve the cluster for an AppProject"},
          {"--namespace", &flags.namespaces, "NAME", "Manage only these namespaces; '*' means all"},
          {"--cluster-resources", &flags.cluster_resources, "", "With --namespace, allow cluster-wide objects too"}};
}

Flags credential_flags(ClusterFlags& flags) {
  hub::Registration& registration = flags.registration;
  const auto field = [&registration](const char* section, const char* key) -> Flag::Setter {
    return [&registration, section, key](const std::string& text) { registration.config.edit(section).set(key, text); };
  };
  const Flag::Setter proxy = [&registration](const std::string& url) { registration.proxy = url; };
  return {
      {"--name", &registration.name, "NAME", "The cluster's name [the context's]"},
      {"--upsert", &registration.upsert, "", "Replace the credentials of a cluster that is already there"},
      {"--in-cluster", &flags.in_cluster, "", "The cluster is the hub, and needs no credentials"},
      {"--cluster-address", &registration.server, "URL", "Where the controller reaches it [the context's server]"},
      {"--proxy-url", &flags.proxy, "URL", "Reach it through this proxy"},
      {"--server-proxy-url", proxy, "URL", "The controller's proxy, or \"\" for none [--proxy-url]"},
      {"--service-account", &registration.service_account, "NAME", "Use this ServiceAccount, and create none"},
      {"--system-namespace", &registration.system_namespace, "NAME",
       "The ServiceAccount's [kube-system, or the first --namespace]"},
      {"--renew-after", &registration.renew_after, "", "The age at which the token is replaced [720h]"},
      {"--exec-command", field("execProviderConfig", "command"), "PROGRAM", "Get credentials from this plugin"},
      {"--exec-command-args", &flags.exec_arguments, "ARGUMENT", "An argument for it"},
      {"--exec-command-env", &flags.exec_environment, "KEY=VALUE", "A variable for it"},
      {"--exec-command-api-version", field("execProviderConfig", "apiVersion"), "VERSION", "Its ExecCredential's"},
      {"--exec-command-install-hint", field("execProviderConfig", "installHint"), "TEXT", "How to install it"},
      {"--aws-cluster-name", field("awsAuthConfig", "clusterName"), "NAME", "Get credentials from `aws eks get-token`"},
      {"--aws-role-arn", field("awsAuthConfig", "roleARN"), "ARN", "The role to assume for that"},
      {"--aws-profile", field("awsAuthConfig", "profile"), "NAME", "The profile to use for that"}};
}

}  // namespace

Command cluster_command(CommonOptions& common) {
  const auto flags = std::make_shared<ClusterFlags>();
  const Flag yes{"-y,--yes", &flags->yes, "", "Do not ask"};
  const Flag context{
      .names = "CONTEXT", .target = &flags->subject, .help = "An administrator's context", .required = true};
  const Flag one{.names = "CLUSTER", .target = &flags->subject, .help = "Its name or server", .required = true};
  const Flag several{.names = "CLUSTER", .target = &flags->subjects, .help = "Names or servers", .required = true};
  const std::vector formats{Format::Text, Format::Json, Format::Yaml, Format::Wide, Format::Name, Format::Server};
  const Flags of_argocd{unsupported("--shard", "it shares clusters out by itself"),
                        unsupported("--cluster-endpoint", "use --cluster-address or --in-cluster"),
                        unsupported("--disable-compression", "it asks no cluster for compressed answers")};

  // With `needs_contexts`, --kubeconfig is where the cluster's context is, and so does not choose the hub.
  const auto either = [&common, flags](auto on_hub, auto on_server, bool needs_contexts = false) {
    return [&common, flags, on_hub, on_server, needs_contexts] {
      CommonOptions chooser = common;
      if (needs_contexts) chooser.kubeconfig.clear();
      const remote::Login login = remote::choose_login(chooser);
      if (login.server.empty()) return on_hub(common, *flags);
      return remote::run_with_client(common, [&](Client&) {
        Client client(common, login);
        on_server(client, *flags);
        return 0;
      });
    };
  };
  return {.name = "cluster",
          .summary = "Add, show, change and remove the hub's clusters",
          .subcommands =
              {{.name = "add",
                .summary = "Register a cluster",
                .flags = Flags{context, yes} + settings_flags(*flags) + credential_flags(*flags) + of_argocd,
                .run = either(add, through_api::add, true),
                .formats = {Format::Text},
                .examples = {"cluster add oslo --label env=prod", "cluster add oslo --context hub --namespace shop"}},
               {.name = "list",
                .summary = "List the clusters",
                .run = either(list, through_api::list),
                .formats = formats,
                .examples = {"cluster list -o name"}},
               {.name = "get",
                .summary = "Show clusters",
                .flags = {several},
                .run = either(get, through_api::get),
                .formats = formats,
                .examples = {"cluster get oslo"}},
               {.name = "set",
                .summary = "Change a cluster's labels or settings",
                .flags = Flags{one, unsupported("--name", "a cluster cannot be renamed")} + settings_flags(*flags),
                .run = either(set, through_api::set),
                .formats = {Format::Text},
                .examples = {"cluster set oslo --label ring=2 --label canary-"}},
               {.name = "rm",
                .summary = "Stop managing clusters",
                .flags = {several, yes},
                .run = either(remove_clusters, through_api::remove_clusters, true),
                .formats = {Format::Text},
                .examples = {"cluster rm oslo --yes"}},
               unsupported_command("rotate-auth",
                                   "the controller renews tokens, and `cluster add --upsert` does so at once")},
          .uses_api = true};
}

}  // namespace drover::cli
