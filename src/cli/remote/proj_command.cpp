#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/remote/commands.hpp"
#include "cli/remote/fields.hpp"
#include "cli/remote/input.hpp"
#include "cli/remote/output.hpp"
#include "cli/remote/proj.hpp"
#include "object/identity.hpp"

namespace drover::cli::remote {
namespace {

Value as_destination(const std::string& word) {
  return as_parts(word, ',', {"server", "namespace"});
}

Value as_account(const std::string& word) {
  return as_parts(word, ',', {"server", "namespace", "defaultServiceAccount"});
}

Value as_kind(const std::string& word) {
  return as_parts(contains(word, "/") ? word : "/" + word, '/', {"group", "kind"});
}

Value as_named_kind(const std::string& word) {
  return split(word, '/').size() > 2 ? as_parts(word, '/', {"group", "kind", "name"}) : as_kind(word);
}

Value as_presence(const std::string& word) {
  return word == "true" ? Value::map() : Value();
}

using enum Gather;

// clang-format off
constexpr Field spec_fields[] = {
  {"--description", "TEXT", "description", "What the project is for"},
  {"-s,--src", "URL", "sourceRepos", "A repository that its applications may use", as_text, List},
  {"-d,--dest", "SERVER,NAMESPACE", "destinations", "Where they may go", as_destination, List},
  {"--source-namespaces", "NAME", "sourceNamespaces", "Where its Applications may live", as_text, CommaList},
  {"--allow-cluster-resource", "[GROUP/]KIND[/NAME]", "clusterResourceWhitelist", "Allow this cluster-wide kind",
   as_named_kind, List},
  {"--deny-cluster-resource", "[GROUP/]KIND[/NAME]", "clusterResourceBlacklist", "Deny it", as_named_kind, List},
  {"--allow-namespaced-resource", "[GROUP/]KIND", "namespaceResourceWhitelist", "Allow only such namespaced kinds",
   as_kind, List},
  {"--deny-namespaced-resource", "[GROUP/]KIND", "namespaceResourceBlacklist", "Deny one", as_kind, List},
  {"--dest-service-accounts", "SERVER,NAMESPACE,ACCOUNT", "destinationServiceAccounts", "The account that syncs there",
   as_account, List},
  {"--orphaned-resources", "", "orphanedResources", "Look for objects that no application has", as_presence},
  {"--orphaned-resources-warn", "", "orphanedResources.warn", "And warn of them", as_bool},
  {"--signature-keys", "", "", "it does not verify commits' signatures"},
};
// clang-format on

struct Options {
  std::string name;
  Words names;
  std::string file;
  bool upsert = false;
  FieldFlags spec{spec_fields};
};

/// For each item of the list, these fields with the separator between them. With no fields, the item itself.
Words texts_of(const Value& list, const Words& fields = {}, std::string_view separator = ",") {
  Words texts;
  for (const Value& item : list.items()) {
    Value parts;
    for (const std::string& field : fields) parts.push_back(item[field]);
    texts.push_back(joined(parts, separator, item.text()));
  }
  return texts;
}

std::string one_or_count(const Words& texts, std::string_view plural) {
  if (texts.size() > 1) return fmt::format("{} {}", texts.size(), plural);
  return texts.empty() ? "<none>" : texts.front();
}

std::string orphans_text(const Value& spec) {
  const Value& orphans = spec["orphanedResources"];
  if (!orphans.is_map()) return "disabled";
  const size_t ignored = orphans["ignore"].size();
  return fmt::format("enabled (warn={}{})", orphans["warn"].boolean(),
                     ignored == 0 ? "" : fmt::format(", ignored {}", ignored));
}

Row row_of(const Value& project) {
  const Value& spec = project["spec"];
  const auto count = [&](const char* list, const char* noun) {
    return spec[list].empty() ? "<none>" : fmt::format("{} {}", spec[list].size(), noun);
  };
  return {std::string(name_of(project)),
          spec["description"].string(),
          one_or_count(texts_of(spec["destinations"], {"server", "namespace"}), "destinations"),
          one_or_count(texts_of(spec["sourceRepos"]), "repos"),
          one_or_count(texts_of(spec["clusterResourceWhitelist"], {"group", "kind"}, "/"), "resources"),
          count("namespaceResourceBlacklist", "resources"),
          count("signatureKeys", "key(s)"),
          orphans_text(spec),
          one_or_count(texts_of(spec["destinationServiceAccounts"], {"server", "namespace", "defaultServiceAccount"}),
                       "destinationServiceAccounts")};
}

void create(Client& client, const Options& options) {
  if (options.name.empty() && options.file.empty()) throw Error({}, "give the project's name, or --file");
  std::vector<Value> projects = options.file.empty() ? std::vector{new_object("AppProject", options.name)}
                                                     : read_objects(options.file, "AppProject");
  for (Value& project : projects) {
    if (!options.name.empty() && name_of(project) != options.name)
      throw Error({}, "the project is named both {} and {}", options.name, name_of(project));
    options.spec.set(project.edit("spec"));
  }
  for (const Value& project : projects)
    client.call("POST", path_of({"projects"}), {}, Value::map({{"project", project}, {"upsert", options.upsert}}));
}

void list(Client& client, const Options&) {
  print_list(client.get(path_of({"projects"}))["items"], client.common.format,
             {{"NAME", "DESCRIPTION", "DESTINATIONS", "SOURCES", "CLUSTER-RESOURCE-WHITELIST",
               "NAMESPACE-RESOURCE-BLACKLIST", "SIGNATURE-KEYS", "ORPHANED-RESOURCES", "DESTINATION-SERVICE-ACCOUNTS"},
              row_of});
}

void get(Client& client, const Options& options) {
  const Value details = client.get(path_of({"projects", options.name, "detailed"}));
  if (print_data(details["project"], client.common.format)) return;
  const Value& spec = details["project"]["spec"];
  const std::vector<std::pair<std::string_view, Words>> sections{
      {"Name:", {options.name}},
      {"Description:", {spec["description"].string()}},
      {"Destinations:", texts_of(spec["destinations"], {"server", "namespace"})},
      {"Repositories:", texts_of(spec["sourceRepos"])},
      {"Source Namespaces:", texts_of(spec["sourceNamespaces"])},
      {"Scoped Repositories:", texts_of(details["repositories"], {"repo"})},
      {"Allowed Cluster Resources:", texts_of(spec["clusterResourceWhitelist"], {"group", "kind"}, "/")},
      {"Scoped Clusters:", texts_of(details["clusters"], {"server"})},
      {"Denied Namespaced Resources:", texts_of(spec["namespaceResourceBlacklist"], {"group", "kind"}, "/")},
      {"Signature keys:", texts_of(spec["signatureKeys"], {"keyID"})},
      {"Orphaned Resources:", {orphans_text(spec)}}};
  for (const auto& [label, texts] : sections) {
    print_field(label, texts.empty() ? "<none>" : texts.front(), 29);
    for (size_t i = 1; i < texts.size(); ++i) print_field("", texts[i], 29);
  }
}

void set(Client& client, const Options& options) {
  if (options.spec.empty()) throw Error({}, "give something to set, such as --description");
  change_project(client, options.name, [&](Value& spec) {
    options.spec.set(spec);
    return "";
  });
}

void delete_projects(Client& client, const Options& options) {
  for (const std::string& name : options.names) client.call("DELETE", path_of({"projects", name}));
}

}  // namespace

void change_project(Client& client, const std::string& name, const SpecChange& change) {
  const std::string path = path_of({"projects", name});
  net::Backoff backoff(Duration(20), Duration(500));
  for (int tries = 10;; --tries) {
    const Value before = client.get(path);
    Value project = before;
    const std::string message = change(project.edit("spec"));
    try {
      if (project != before) client.call("PUT", path, {}, Value::map({{"project", project}}));
      return print_lines(message);
    } catch (const Refusal& refusal) {
      if (refusal.code != Code::Aborted || tries == 0) throw;
    }
    net::run(net::pause(backoff.next()));
  }
}

Flag project_argument(const CommonOptions& common, std::string& target) {
  Flag flag = name_argument(common, "projects", &target);
  flag.names = "PROJECT";
  return flag;
}

Command proj_command(const CommonOptions& common) {
  Group<Options> group(common, "proj", "Create, show and change AppProjects");
  Options& to = group.options();
  const Flag project = project_argument(common, to.name);
  group.add("create", "Create a project",
            Flags{{"PROJECT", &to.name},
                  {"-f,--file", &to.file, "FILE", "Take it from a file, a URL, or with - standard input"},
                  {"--upsert", &to.upsert, "", "Replace one that is there"}} +
                to.spec.to_set(),
            create, {"till --src 'https://git.example.com/till/*' --dest '*,till-*'", "-f till.yaml --upsert"});
  group.add("list", "List projects", {}, list, {""}, object_formats({Format::Name}));
  group.add("get", "Show a project", {project}, get, {"till"}, object_formats());
  group.add("set", "Change a project's spec; a list is replaced whole", Flags{project} + to.spec.to_set(), set,
            {"till --description 'Points of sale'"});
  group.add("delete", "Delete projects that have no applications", {name_argument(common, "projects", &to.names)},
            delete_projects, {"till"});
  group.refuse({"edit"}, "use `proj set` or `kubectl edit`");
  group.refuse({"add-signature-key", "remove-signature-key", "source-integrity"},
               "it does not verify commits' signatures");

  Command command = group.finish();
  command.aliases = {"project"};
  adopt(command, proj_list_commands(common));
  adopt(command, proj_role_command(common), true);
  adopt(command, proj_windows_command(common), true);
  return command;
}

}  // namespace drover::cli::remote
