#include <algorithm>

#include <fmt/format.h>

#include "cli/remote/app_spec.hpp"
#include "cli/remote/app_view.hpp"
#include "cli/remote/commands.hpp"
#include "cli/remote/follow.hpp"
#include "cli/remote/input.hpp"
#include "fleet/application.hpp"
#include "object/identity.hpp"
#include "source/url.hpp"

namespace drover::cli::remote {
namespace {

struct Options {
  AppChoice apps;
  SpecFlags spec;
  std::string file;
  std::string new_name;
  Words labels;
  Words annotations;
  std::string repository;
  std::string cluster;
  std::string path;
  std::string source_name;
  std::string patch;
  std::string patch_type = "json";
  int source_position = 0;
  int timeout = 0;
  bool validate = true;
  bool upsert = false;
  bool finalizer = false;
  bool refresh = false;
  bool hard_refresh = false;
  bool shows_operation = false;
  bool shows_parameters = false;
};

Value fetch(Client& client, const Options& options) {
  const AppName app = options.apps.one();
  return client.get(app.path(), app.query());
}

/// Zero if no flag chooses one.
int chosen_source(const Value& application, const Options& options) {
  const std::string name = options.source_name.empty() ? options.spec.source_name() : options.source_name;
  if (name.empty()) return options.source_position;
  if (options.source_position != 0) throw Error({}, "give only one of --source-position and --source-name");
  return position_of_source(application, name);
}

void save_spec(Client& client, const Value& application, const Options& options) {
  const AppName app(application);
  client.call("PUT", app.path("spec"), app.query(Value::map({{"validate", options.validate}})), application["spec"]);
  warn_if_generated(application);
}

Value described(Value application, const Options& options) {
  const AppName given(options.apps.name, options.apps.ns);
  Value& metadata = application.edit("metadata");
  if (!options.new_name.empty()) metadata.set("name", options.new_name);
  if (metadata["name"].text().empty()) metadata.set("name", given.name);
  if (metadata["name"].text().empty()) throw Error({}, "give the application's name, or --file");
  if (!given.name.empty() && metadata["name"] != given.name)
    throw Error({}, "the application is named both {} and {}", given.name, metadata["name"].text());
  if (!given.ns.empty()) metadata.set("namespace", given.ns);
  for (const auto& [field, words] :
       {std::pair("labels", &options.labels), std::pair("annotations", &options.annotations)}) {
    for (const std::string& word : *words) {
      const Value pair = to_pair(word);
      metadata.edit(field).set(pair["name"].text(), pair["value"]);
    }
  }
  if (options.finalizer && !lists(metadata["finalizers"], fleet::cascade_finalizer))
    metadata.edit("finalizers").push_back(fleet::cascade_finalizer);
  options.spec.set(application, 0);
  if (application["spec"]["destination"].is_null()) throw Error({}, "give --dest-name or --dest-server");
  application.edit("spec").set("project", project_in(application["spec"]));
  return application;
}

void create(Client& client, const Options& options) {
  std::vector<Value> applications =
      options.file.empty() ? std::vector{new_object("Application", "")} : read_objects(options.file, "Application");
  for (Value& application : applications) application = described(application, options);
  for (const Value& application : applications) {
    const AppName app(application);
    const Value before = client.find(app.path(), app.query());
    const Value after =
        client.call("POST", path_of({"applications"}),
                    Value::map({{"upsert", options.upsert}, {"validate", options.validate}}), application);
    print_line(fmt::format("application '{}' {}", app.name, effect_of(before, after)));
  }
}

void list(Client& client, const Options& options) {
  const AppChoice& apps = options.apps;
  Value items = client.get(path_of({"applications"}), Value::map({{"selector", apps.selector},
                                                                  {"projects", to_list(apps.projects)},
                                                                  {"appNamespace", apps.ns}}))["items"];
  std::erase_if(items.edit_items(), [&](const Value& application) {
    const Value& destination = application["spec"]["destination"];
    const auto fits = [&](const Value& source) {
      return (options.path.empty() || source["path"] == options.path) &&
             (options.repository.empty() ||
              source::normalize_url(source["repoURL"].text()) == source::normalize_url(options.repository));
    };
    const bool is_elsewhere =
        !options.cluster.empty() && destination["server"] != options.cluster && destination["name"] != options.cluster;
    return is_elsewhere || !(fits(first_source(application["spec"])) ||
                             std::ranges::any_of(application["spec"]["sources"].items(), fits));
  });
  print_list(items, client.common.format, application_listing());
}

void get(Client& client, const Options& options) {
  const AppName app = options.apps.one();
  Value application = fetch(client, options);
  if (options.refresh || options.hard_refresh) {
    const Value query = app.query(refresh_query(options.refresh, options.hard_refresh));
    const Value refreshed = client.call("GET", app.path(), query, {}, deadline_after(options.timeout));
    if (refreshed.is_map()) application = refreshed;
  }
  if (print_data(application, client.common.format)) return;

  const Value source =
      options.shows_parameters ? source_at(application.edit("spec"), chosen_source(application, options)) : Value();
  print_summary(client, application);
  if (print_conditions(application)) print_line();
  if (options.shows_operation && application["status"]["operationState"].is_map()) {
    print_line();
    print_operation(application);
  }
  print_parameters(source);
  print_objects_of(client, application);
}

void set(Client& client, const Options& options) {
  if (options.spec.empty()) throw Error({}, "give something to set, such as --revision");
  Value application = fetch(client, options);
  options.spec.set(application, chosen_source(application, options));
  save_spec(client, application, options);
}

void unset(Client& client, const Options& options) {
  if (options.spec.empty()) throw Error({}, "give something to unset, such as --parameter");
  const Value before = fetch(client, options);
  Value application = before;
  options.spec.unset(application, chosen_source(application, options));
  if (application != before) save_spec(client, application, options);
}

void add_source(Client& client, const Options& options) {
  Value application = fetch(client, options);
  Value& spec = application.edit("spec");
  if (spec["sources"].empty()) set_field(spec, "sources", Value::list({spec["source"]}));
  spec.erase("source");
  spec.edit("sources").push_back(Value::map());
  options.spec.set(application, static_cast<int>(spec["sources"].size()));
  save_spec(client, application, options);
  print_line(fmt::format("Application '{}' updated successfully", name_of(application)));
}

void remove_source(Client& client, const Options& options) {
  Value application = fetch(client, options);
  if (application["spec"]["sources"].size() < 2) throw Error({}, "the application has only one source");
  const int position = chosen_source(application, options);
  source_at(application.edit("spec"), position);
  std::vector<Value>& sources = application.edit("spec").edit("sources").edit_items();
  sources.erase(sources.begin() + position - 1);
  save_spec(client, application, options);
  print_line(fmt::format("Application '{}' updated successfully", name_of(application)));
}

void patch(Client& client, const Options& options) {
  const AppName app = options.apps.one();
  const Value patched = client.call(
      "PATCH", app.path(), {}, app.query(Value::map({{"patch", options.patch}, {"patchType", options.patch_type}})));
  print_data(patched, Format::Yaml);
  warn_if_generated(patched);
}

void history(Client& client, const Options& options) {
  const Value application = fetch(client, options);
  const Format format = client.common.format;
  if (format == Format::Text || format == Format::Wide) return print_history(application);
  print_list(application["status"]["history"], format,
             {.name = [](const Value& entry) { return std::to_string(entry["id"].integer()); }});
}

}  // namespace

Command app_command(const CommonOptions& common) {
  Group<Options> group(common, "app", "Create, show, sync and delete Applications");
  Options& to = group.options();
  const Flags one = to.apps.one_flags(common);
  const Flags spec = to.spec.to_set() + Flags{{"--validate", &to.validate, "",
                                               "With =false, the repository and the cluster are not tried"}};
  const Flag position{"--source-position", &to.source_position, "N", "One of several sources, counted from 1"};
  const Flags source{position, {"--source-name", &to.source_name, "NAME", "The same by name"}};

  group.add("create", "Create an application",
            Flags{{"NAME", &to.apps.name},
                  to.apps.namespace_flag(),
                  {"-f,--file", &to.file, "FILE", "Take Applications from a file, a URL, or with - standard input"},
                  {"--name", &to.new_name, "NAME", "Instead of the file's"},
                  {"-l,--label", &to.labels, "KEY=VALUE", "A label of the Application; repeatable"},
                  {"--annotations", &to.annotations, "KEY=VALUE", "An annotation of it; repeatable"},
                  {"--set-finalizer", &to.finalizer, "", "However it is deleted, its objects go too"},
                  {"--upsert", &to.upsert, "", "Replace one that is there"}} +
                spec,
            create,
            {"shop --repo https://git.example.com/shop.git --path deploy --dest-name oslo --dest-namespace shop",
             "cache --repo https://charts.example.com --helm-chart redis --revision 20.1.0 --dest-name oslo "
             "--sync-policy automated",
             "-f shop.yaml --upsert"});
  group.add("list", "List applications",
            {to.apps.namespace_flag(),
             {"-l,--selector", &to.apps.selector, "SELECTOR", "Only those with these labels"},
             {"-p,--project", &to.apps.projects, "NAME", "Only this project's; repeatable"},
             {"-c,--cluster", &to.cluster, "CLUSTER", "Only those with this destination name or server"},
             {"-r,--repo", &to.repository, "URL", "Only those from this repository"},
             {"-P,--path", &to.path, "DIR", "Only those from this folder"}},
            list, {"", "-l 'env in (test,prod)' -o name"}, object_formats({Format::Name}));
  group.add("get", "Show an application and its objects",
            one + source + refresh_flags(to.refresh, to.hard_refresh) +
                Flags{{"--timeout", &to.timeout, "SECONDS", "Show it unrefreshed after this long"},
                      {"--show-operation", &to.shows_operation, "", "Also the last operation"},
                      {"--show-params", &to.shows_parameters, "", "Also the Helm parameters"}},
            get, {"shop", "shop --refresh -o tree"}, object_formats({Format::Tree, Format::DetailedTree}));
  group.add("set", "Change an application's spec", one + Flags{position} + spec, set,
            {"shop --revision v1.4.0", "shop -p image.tag=1.4.0 --sync-policy automated --auto-prune"});
  group.add("unset", "Remove settings from an application's source", one + source + to.spec.to_unset(), unset,
            {"shop -p image.tag --namesuffix"});
  group.add("add-source", "Give an application one more source", one + spec, add_source,
            {"shop --repo https://git.example.com/values.git --ref values"});
  group.add("remove-source", "Remove one of an application's sources", one + source, remove_source,
            {"shop --source-position 2"});
  group.add(
      "patch", "Patch an Application",
      one + Flags{{.names = "--patch", .target = &to.patch, .type = "JSON", .help = "The patch", .required = true},
                  {"--type", &to.patch_type, "", "Its kind [json]", {"json", "merge"}}},
      patch, {R"(shop --type merge --patch '{"spec": {"revisionHistoryLimit": 3}}')"});
  group.add("history", "List an application's syncs", one, history, {"shop"}, object_formats({Format::Id}));
  group.refuse({"edit"}, "use `app set`, `app patch` or `kubectl edit`");
  group.refuse({"actions", "get-resource", "patch-resource", "delete-resource"}, "use kubectl on the cluster");
  group.refuse({"confirm-deletion"}, "use `drover approve`");

  Command command = group.finish();
  adopt(command, app_sync_commands(common));
  adopt(command, app_content_commands(common));
  return command;
}

}  // namespace drover::cli::remote
