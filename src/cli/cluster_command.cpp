#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/consent.hpp"
#include "cli/table.hpp"
#include "cli/terminal.hpp"
#include "hub/cluster_registry.hpp"
#include "hub/cluster_report.hpp"
#include "kube/kubeconfig.hpp"
#include "value/json.hpp"
#include "value/yaml.hpp"

namespace drover::cli {
namespace {

using Words = std::vector<std::string>;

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

int add(const CommonOptions& common, const ClusterFlags& flags) {
  const hub::Registration registration = registration_of(flags);
  Hub hub(common);
  kube::Connection admin = hub.kubeconfig.connection(flags.subject);
  if (!flags.proxy.empty()) admin.transport.proxy = flags.proxy;
  const bool is_hub = trim(admin.server, "/") == trim(hub.client.connection().server, "/");
  if (!is_hub && registration.server == fleet::hub_server) {
    throw Error(Diagnostic{.message = fmt::format("the context {} is not the hub", flags.subject),
                           .hint = "with --in-cluster, its Applications would be installed on the hub"});
  }
  if (is_hub && !flags.in_cluster) {
    throw Error(Diagnostic{.message = fmt::format("the context {} is the hub itself", flags.subject),
                           .hint = "--context names the hub; to add the hub as a cluster, give --in-cluster"});
  }
  if (registration.needs_account() && registration.service_account.empty() && !flags.yes) {
    const std::string scope = flags.namespaces.empty() ? "" : fmt::format(" in {}", fmt::join(flags.namespaces, ", "));
    require_consent(fmt::format("Create a ServiceAccount on {} with all rights{}?", admin.server, scope));
  }
  print(printable(fmt::format("Cluster '{}' added", net::run(hub.registry.add(admin, registration)))) + "\n");
  return 0;
}

std::string table_of(const std::vector<Value>& clusters) {
  std::vector<Words> rows{{"SERVER", "NAME", "VERSION", "STATUS", "MESSAGE", "PROJECT"}};
  for (const Value& cluster : clusters) {
    const Value& state = cluster["info"]["connectionState"];
    const size_t namespaces = cluster["namespaces"].size();
    rows.push_back(
        {cluster["server"].string() + (namespaces == 0 ? "" : fmt::format(" ({})", count_of(namespaces, "namespace"))),
         cluster["name"].string(), cluster["info"]["serverVersion"].string(), state["status"].string(),
         state["message"].string(), cluster["project"].string()});
  }
  return format_table(rows);
}

/// `text` is the format to use when none is asked for.
void show(const std::vector<Value>& clusters, Format format, Format text, bool as_one) {
  if (format == Format::Text) format = text;
  const Value all = as_one ? clusters.front() : Value::list(clusters);
  if (format == Format::Json) return print(to_json(all, "  ") + "\n");
  if (format == Format::Yaml) return print(to_yaml(all));
  if (format == Format::Wide) return print(table_of(clusters));
  for (const Value& cluster : clusters)
    print(printable(cluster[format == Format::Name ? "name" : "server"].text()) + "\n");
}

int list(const CommonOptions& common) {
  const fleet::Clusters clusters = net::run(Hub(common).registry.list());
  std::vector<Value> described;
  for (const fleet::Cluster& cluster : clusters.all()) {
    if (common.clusters.empty() || std::ranges::count(common.clusters, cluster.name) > 0) {
      described.push_back(hub::describe_cluster(cluster));
    }
  }
  show(described, common.format, Format::Wide, false);
  report(clusters.diagnostics());
  return has_errors(clusters.diagnostics()) ? 1 : 0;
}

int get(const CommonOptions& common, const Words& subjects) {
  Hub hub(common);
  std::vector<Value> described;
  described.reserve(subjects.size());
  for (const std::string& one : subjects) described.push_back(hub::describe_cluster(net::run(hub.registry.get(one))));
  show(described, common.format, Format::Yaml, subjects.size() == 1);
  return 0;
}

int set(const CommonOptions& common, const ClusterFlags& flags) {
  const hub::ClusterSettings settings = settings_of(flags);
  if (settings.labels.empty() && settings.annotations.empty() && !settings.project && !settings.cluster_resources) {
    throw Error({}, "give something to set, such as --label KEY=VALUE");
  }
  Hub hub(common);
  const fleet::Cluster cluster = net::run(hub.registry.get(flags.subject));
  net::run(hub.registry.set(cluster, settings));
  print(printable(fmt::format("Cluster '{}' updated.", cluster.name)) + "\n");
  return 0;
}

/// Only an administrator's context can do it all, since the account would lose its rights halfway.
void revoke(const kube::Kubeconfig& kubeconfig, const fleet::Cluster& cluster) {
  const std::optional<hub::Account> account = hub::renewed_account(cluster.secret);
  if (!account) return;
  const Outcome<bool> revoked = attempt({}, [&](Diagnostics&) {
    // By server, since a context that has the cluster's name may be another cluster.
    const std::optional<std::string> context = kubeconfig.find_context("", cluster.server);
    if (!context) throw Error({}, "the kubeconfig has no context for it");
    kube::Client admin(kubeconfig.connection(*context));
    return net::run(hub::revoke_access(admin, *account));
  });
  if (revoked.value) return;
  report({warning_at("account-left", {}, "drover's ServiceAccount is still on the cluster {}: {}", cluster.name,
                     describe_errors(revoked.diagnostics))});
}

int remove(const CommonOptions& common, const ClusterFlags& flags) {
  Hub hub(common);
  std::vector<fleet::Cluster> clusters;
  clusters.reserve(flags.subjects.size());
  for (const std::string& subject : flags.subjects) clusters.push_back(net::run(hub.registry.get(subject)));
  for (const fleet::Cluster& cluster : clusters) net::run(hub.registry.check_removal(cluster));
  if (!flags.yes)
    require_consent(fmt::format("Stop managing {}? What runs there stays.", fmt::join(flags.subjects, ", ")));
  for (const fleet::Cluster& cluster : clusters) {
    net::run(hub.registry.remove(cluster));
    const bool stays = hub::is_kept_by_ocm(cluster.managed_cluster);
    print(
        printable(fmt::format("Cluster '{}' removed{}", cluster.name, stays ? "; OCM keeps its ManagedCluster" : "")) +
        "\n");
    revoke(hub.kubeconfig, cluster);
  }
  return 0;
}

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
  return {.name = "cluster",
          .summary = "Add, show, change and remove the hub's clusters",
          .subcommands = {
              {"add",
               "Register a cluster",
               Flags{context, yes} + settings_flags(*flags) + credential_flags(*flags),
               [&common, flags] { return add(common, *flags); },
               {Format::Text}},
              {"list", "List the clusters", {}, [&common] { return list(common); }, formats},
              {"get", "Show clusters", {several}, [&common, flags] { return get(common, flags->subjects); }, formats},
              {"set",
               "Change a cluster's labels or settings",
               Flags{one} + settings_flags(*flags),
               [&common, flags] { return set(common, *flags); },
               {Format::Text}},
              {"rm",
               "Stop managing clusters",
               {several, yes},
               [&common, flags] { return remove(common, *flags); },
               {Format::Text}},
          }};
}

}  // namespace drover::cli
