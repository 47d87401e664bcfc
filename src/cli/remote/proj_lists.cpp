// The subcommands that add one item to a list of a project's, or remove it.
#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "cli/remote/fields.hpp"
#include "cli/remote/proj.hpp"

namespace drover::cli::remote {
namespace {

struct Options {
  std::string project;
  std::map<std::string, std::string> arguments;  ///< by the item's field
  std::string list;
  std::string account_namespace;
  bool by_name = false;
};

struct ProjectList {
  std::string noun;  ///< in add-NOUN and remove-NOUN
  std::string path;
  std::string what;
  Words fields;  ///< an argument each. A list of strings has one
  std::string example;
};

/// A field that is absent is an empty one.
bool is_same(const Value& item, const Value& other) {
  const auto is_within = [](const Value& part, const Value& whole) {
    return std::ranges::all_of(
        part.entries(), [&](const Entry& entry) { return whole[entry.key.text()].text() == entry.value.text(); });
  };
  return item.text() == other.text() && is_within(item, other) && is_within(other, item);
}

/// False if the list was already so.
bool put(Value& spec, const std::string& path, const Value& item, bool present) {
  Value list = field_at(spec, path);
  const auto is_it = [&](const Value& other) { return is_same(item, other); };
  if (std::ranges::any_of(list.items(), is_it) == present) return false;
  present ? list.push_back(item) : void(std::erase_if(list.edit_items(), is_it));
  set_field(spec, path, list);
  return true;
}

Value item_of(const Words& fields, const Options& options) {
  if (fields.size() == 1) return options.arguments.at(fields.front());
  Value item;
  for (const std::string& field : fields)
    item.set(options.by_name && field == "server" ? "name" : field, options.arguments.at(field));
  if (const std::string& name = options.arguments.at("name"); !name.empty()) item.set("name", name);
  if (!options.account_namespace.empty())
    item.set("defaultServiceAccount", options.account_namespace + ":" + item["defaultServiceAccount"].string());
  return item;
}

void edit_list(Client& client, const Options& options, const ProjectList& list, bool adds) {
  change_project(client, options.project, [&](Value& spec) -> std::string {
    const Value item = item_of(list.fields, options);
    if (put(spec, list.path, item, adds)) return "";
    const std::string_view state = adds ? "already has" : "does not have";
    if (item.is_map()) throw Error({}, "the project {} this {}", state, list.what);
    return fmt::format("The project {} the {} '{}'", state, list.what, item.text());
  });
}

/// A kind is allowed by adding it to the one list, or by taking it off the other.
void edit_kinds(Client& client, const Options& options, const std::string& scope, bool allows) {
  const bool is_allow_list = options.list.empty() ? scope == "cluster" : options.list == "allow";
  const bool adds = is_allow_list == allows;
  const Value item = item_of({"group", "kind"}, options);
  change_project(client, options.project, [&](Value& spec) {
    const bool changed = put(spec, scope + (is_allow_list ? "ResourceWhitelist" : "ResourceBlacklist"), item, adds);
    const char* const states[2][2] = {{"is not among the", "is removed from"}, {"is already among the", "is added to"}};
    return fmt::format("Group '{}' and kind '{}' {} {} {} resources", item["group"].text(), item["kind"].text(),
                       states[adds][changed], is_allow_list ? "allowed" : "denied",
                       scope == "cluster" ? scope : "namespaced");
  });
}

}  // namespace

Command proj_list_commands(const CommonOptions& common) {
  Group<Options> group(common, "proj", "");
  Options& to = group.options();
  const auto arguments = [&](const Words& fields) {
    Flags flags{project_argument(common, to.project)};
    for (const std::string& field : fields) {
      std::string name = field == "defaultServiceAccount" ? "account" : field;
      std::ranges::transform(name, name.begin(), [](char c) { return static_cast<char>(c - 'a' + 'A'); });
      flags.push_back(argument(name, &to.arguments[field]));
    }
    return flags;
  };
  std::string& name = to.arguments["name"];

  const std::vector<std::pair<ProjectList, Flags>> lists{
      {{"source", "sourceRepos", "source repository", {"url"}, "https://git.example.com/till.git"}, {}},
      {{"source-namespace", "sourceNamespaces", "source namespace", {"namespace"}, "till-apps"}, {}},
      {{"destination", "destinations", "destination", {"server", "namespace"}, "https://oslo.example.com:6443 till"},
       {{"--name", &to.by_name, "", "SERVER is a cluster's name"}}},
      {{"destination-service-account",
        "destinationServiceAccounts",
        "destination's ServiceAccount",
        {"server", "namespace", "defaultServiceAccount"},
        "'*' till deployer"},
       {{"--service-account-namespace", &to.account_namespace, "NAME", "The account's, if not the destination's"}}},
      {{"orphaned-ignore",
        "orphanedResources.ignore",
        "kind of orphan to ignore",
        {"group", "kind"},
        "'' ConfigMap --name 'kube-*'"},
       {{"--name", &name, "GLOB", "Only those of this name"}}}};
  for (const auto& entry : lists) {
    const ProjectList& list = entry.first;
    for (const bool adds : {true, false}) {
      group.add((adds ? "add-" : "remove-") + list.noun, fmt::format("{} a {}", adds ? "Add" : "Remove", list.what),
                arguments(list.fields) + entry.second,
                [list, adds](Client& client, const Options& options) { edit_list(client, options, list, adds); },
                {"till " + list.example});
    }
  }
  for (const std::string scope : {"cluster", "namespace"}) {
    const bool is_wide = scope == "cluster";
    Flags flags =
        arguments({"group", "kind"}) + Flags{{"-l,--list",
                                              &to.list,
                                              "",
                                              fmt::format("The list to change [{}]", is_wide ? "allow" : "deny"),
                                              {"allow", "deny"}}};
    if (is_wide) flags.push_back({"NAME", &name, "", "Only objects of this name"});
    for (const bool allows : {true, false}) {
      group.add(fmt::format("{}-{}-resource", allows ? "allow" : "deny", scope),
                fmt::format("{} a {} kind", allows ? "Allow" : "Deny", is_wide ? "cluster-wide" : "namespaced"), flags,
                [scope, allows](Client& client, const Options& options) { edit_kinds(client, options, scope, allows); },
                {is_wide ? "till '' Namespace" : "till '' ResourceQuota"});
    }
  }
  return group.finish();
}

}  // namespace drover::cli::remote
