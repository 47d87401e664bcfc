#include <fmt/format.h>

#include "cli/remote/app_view.hpp"
#include "cli/remote/commands.hpp"
#include "cli/remote/follow.hpp"
#include "cli/remote/input.hpp"
#include "object/identity.hpp"

namespace drover::cli::remote {
namespace {

struct Options {
  AppChoice sets;
  std::string file;
  bool upsert = false;
  bool dry_run = false;
  bool waits = false;
  bool yes = false;
  bool shows_parameters = false;
};

Followed place_of(const AppName& set) {
  return {path_of({"applicationsets", set.name}), Value::map({{"name", set.name}, {"appsetNamespace", set.ns}}),
          path_of({"stream", "applicationsets"}), "applicationSet"};
}

Row set_row(const Value& set) {
  const Value& spec = set["spec"]["template"]["spec"];
  const Value& source = first_source(spec);
  Value policy;
  if (set["spec"]["syncPolicy"]["preserveResourcesOnDeletion"].boolean()) policy.push_back("preserve-resources");
  if (const Value& changes = set["spec"]["syncPolicy"]["applicationsSync"]; changes.is_string())
    policy.push_back(changes);
  Value conditions;
  for (const Value& condition : set["status"]["conditions"].items()) {
    if (condition["status"] == "True") conditions.push_back(condition["type"]);
  }
  return {AppName(set).qualified(),          spec["project"].string(),
          joined(policy, ",", "<none>"),     set["status"]["health"]["status"].string(),
          joined(conditions, ",", "<none>"), source["repoURL"].string(),
          source["path"].string(),           source["targetRevision"].string()};
}

void show(const Value& set, Format format) {
  if (print_data(set, format)) return;
  const Value& spec = set["spec"]["template"]["spec"];
  print_field("Name:", AppName(set).qualified());
  print_field("Project:", project_in(spec));
  print_field("Server:", cluster_in(spec));
  print_field("Namespace:", spec["destination"]["namespace"].text());
  print_field("Health Status:", set["status"]["health"]["status"].text());
  print_sources(spec);
  print_field("SyncPolicy:", policy_text(spec, "<none>"));
  if (set["status"]["conditions"].empty()) return;
  Table table{{"CONDITION", "STATUS", "MESSAGE", "LAST TRANSITION"}};
  for (const Value& condition : set["status"]["conditions"].items()) {
    table.push_back({condition["type"].string(), condition["status"].string(), condition["message"].string(),
                     long_time(condition["lastTransitionTime"])});
  }
  print_line();
  print_table(table);
  print_line();
}

std::vector<Value> read_sets(const Options& options) {
  std::vector<Value> sets = read_objects(options.file, "ApplicationSet");
  for (Value& set : sets) {
    if (namespace_of(set).empty() && !options.sets.ns.empty()) set.edit("metadata").set("namespace", options.sets.ns);
  }
  return sets;
}

void create(Client& client, const Options& options) {
  for (const Value& set : read_sets(options)) {
    const Followed place = place_of(AppName(set));
    const Value before = client.find(place.path, place.query);
    const Value after = client.call("POST", path_of({"applicationsets"}),
                                    Value::map({{"upsert", options.upsert}, {"dryRun", options.dry_run}}), set);
    print_aside(fmt::format("ApplicationSet '{}' {}{}", name_of(set), effect_of(before, after),
                            options.dry_run ? " (dry-run)" : ""));
    show(after, client.common.format);
    if (!options.waits || options.dry_run) continue;
    follow(client, place, [&](const Value& state) {
      if (state.is_null()) throw Error({}, "the ApplicationSet {} has been deleted", name_of(set));
      return condition_of(state, "ResourcesUpToDate")["status"] == "True";
    });
    print_aside(fmt::format("ApplicationSet '{}' resources are up to date", name_of(set)));
  }
}

void generate(Client& client, const Options& options) {
  const std::vector<Value> sets = read_sets(options);
  if (sets.size() != 1) throw Error({}, "the file must hold one ApplicationSet, and holds {}", sets.size());
  Value applications = client.call("POST", path_of({"applicationsets", "generate"}), {},
                                   Value::map({{"applicationSet", sets.front()}}))["applications"];
  for (Value& application : applications.edit_items()) {
    application.set("apiVersion", sets.front()["apiVersion"]);
    application.set("kind", "Application");
  }
  if (applications.size() == 1 && print_data(applications.items().front(), client.common.format)) return;
  print_list(applications, client.common.format, application_listing());
}

void list(Client& client, const Options& options) {
  const AppChoice& sets = options.sets;
  const Value query =
      Value::map({{"selector", sets.selector}, {"projects", to_list(sets.projects)}, {"appsetNamespace", sets.ns}});
  print_list(client.get(path_of({"applicationsets"}), query)["items"], client.common.format,
             {{"NAME", "PROJECT", "SYNCPOLICY", "HEALTH", "CONDITIONS", "REPO", "PATH", "TARGET"}, set_row});
}

void get(Client& client, const Options& options) {
  const Followed place = place_of(options.sets.one());
  const Value set = client.get(place.path, place.query);
  const Format format = client.common.format;
  show(set, format);
  if (options.shows_parameters && format != Format::Json && format != Format::Yaml)
    print_parameters(first_source(set["spec"]["template"]["spec"]));
}

void delete_sets(Client& client, const Options& options) {
  if (!options.yes)
    confirm_on_terminal(fmt::format("Delete {}, with all of the Applications?", fmt::join(options.sets.names, ", ")));
  for (const std::string& name : options.sets.names) {
    const Followed place = place_of({name, options.sets.ns});
    client.call("DELETE", place.path, place.query);
    try {
      if (options.waits) follow(client, place, &Value::is_null);
    } catch (const Refusal& refusal) {
      // Only those who may see the sets of all projects are told that one does not exist.
      if (refusal.code != Code::PermissionDenied) throw;
    }
    print_line(fmt::format("applicationset '{}' deleted", name));
  }
}

}  // namespace

Command appset_command(const CommonOptions& common) {
  Group<Options> group(common, "appset", "Create, show and delete ApplicationSets");
  Options& to = group.options();
  const Flag ns{"-N,--appset-namespace", &to.sets.ns, "NAME", "The ApplicationSet's own namespace"};
  const Flag file = argument("FILE", &to.file, "A file, a URL, or - for standard input");
  group.add("create", "Create ApplicationSets",
            {file,
             ns,
             {"--upsert", &to.upsert, "", "Replace one that is there"},
             {"--dry-run", &to.dry_run, "", "Store nothing"},
             {"--wait", &to.waits, "", "Wait until its Applications are up to date"}},
            create, {"edge.yaml --upsert"}, object_formats());
  group.add("generate", "Show the Applications that a set would make", {file, ns}, generate, {"edge.yaml -o yaml"},
            object_formats({Format::Name}));
  group.add("list", "List ApplicationSets",
            {ns,
             {"-l,--selector", &to.sets.selector, "SELECTOR", "Only those with these labels"},
             {"-p,--project", &to.sets.projects, "NAME", "Only this project's; repeatable"}},
            list, {""}, object_formats({Format::Name}));
  group.add("get", "Show an ApplicationSet",
            {name_argument(common, "applicationsets", &to.sets.name),
             ns,
             {"--show-params", &to.shows_parameters, "", "Also the Helm parameters"}},
            get, {"edge"}, object_formats());
  group.add("delete", "Delete ApplicationSets, and their Applications",
            {name_argument(common, "applicationsets", &to.sets.names),
             ns,
             {"--wait", &to.waits, "", "Wait until each has gone"},
             {"-y,--yes", &to.yes, "", "Do not ask"}},
            delete_sets, {"edge"});
  return group.finish();
}

}  // namespace drover::cli::remote
