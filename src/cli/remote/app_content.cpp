// The subcommands that show an application's objects.
#include <algorithm>

#include <fmt/format.h>

#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "cli/remote/app_state.hpp"
#include "cli/remote/app_view.hpp"
#include "cli/remote/difference.hpp"
#include "cli/remote/fields.hpp"
#include "cli/terminal.hpp"
#include "value/json.hpp"
#include "value/yaml.hpp"

namespace drover::cli::remote {
namespace {

constexpr Field log_fields[] = {
    {"--group", "GROUP", "group", "Only the Pods of objects of this API group"},
    {"--kind", "KIND", "kind", "Of this kind"},
    {"--namespace", "NAME", "namespace", "In this namespace"},
    {"--name", "NAME", "resourceName", "Of this name"},
    {"-c,--container", "NAME", "container", "Only this container"},
    {"-f,--follow", "", "follow", "Go on as lines come", as_switch},
    {"-p,--previous", "", "previous", "The container's run before this one", as_switch},
    {"--tail", "N", "tailLines", "Only the last lines", as_number},
    {"--since-seconds", "N", "sinceSeconds", "Only those of the last seconds", as_number},
    {"--until-time", "TIME", "untilTime", "Only those before this time"},
    {"--filter", "TEXT", "filter", "Only those with this text"},
    {"-m,--match-case", "", "matchCase", "In just that case", as_switch},
};

struct Options {
  AppChoice apps;
  Content content;
  FieldFlags logs{log_fields};
  std::string source = "git";
  std::string project;
  int status = 1;
  bool sets_status = true;
  bool server_side = false;
  bool refresh = false;
  bool hard_refresh = false;
};

void print_diff(const std::string& live, const std::string& target) {
  const std::string tool = environment("KUBECTL_EXTERNAL_DIFF");
  if (trim(tool).empty()) return print_lines(normal_diff(live, target));
  const TemporaryFolder folder;
  drover::Command command;
  for (const std::string_view word : split(trim(tool), ' ')) {
    if (!word.empty()) command.arguments.emplace_back(word);
  }
  for (const auto& [name, text] : {std::pair("live.yaml", &live), std::pair("target.yaml", &target)}) {
    write_file(command.arguments.emplace_back(folder.path() / name), *text);
  }
  const Completed done = run_command(command);
  if (done.status > 1) throw Error({}, "{} failed: {}", command.arguments.front(), trim(done.errors));
  // YAML spells out control characters, so any here are the tool's own colours.
  print(done.output);
}

int diff(Client& client, const Options& options) {
  const AppName app = options.apps.one();
  const Value application = client.get(app.path(), app.query(refresh_query(options.refresh, options.hard_refresh)));
  return print_differences(client, application, options.content) && options.sets_status ? options.status : 0;
}

void manifests(Client& client, const Options& options) {
  const AppName app = options.apps.one();
  Value objects = Value::list();
  if (!options.content.empty()) {
    if (options.source == "live") throw Error({}, "--source live goes with no revision, and no --local");
    objects = Value::list(options.content.objects(client, client.get(app.path(), app.query())));
  } else {
    const Value answer = client.get(app.path("managed-resources"), app.query());
    for (const Value& item : answer["items"].items()) {
      const std::string_view text = item[options.source == "live" ? "liveState" : "targetState"].text();
      if (!text.empty() && text != "null") objects.push_back(parse_json(text));
    }
  }
  if (client.common.format == Format::Json && print_data(objects, Format::Json)) return;
  for (const Value& object : objects.items()) print("---\n" + to_yaml(object) + "\n");
}

void resources(Client& client, const Options& options) {
  const AppName app = options.apps.one();
  const Value nodes =
      client.get(app.path("resource-tree"), app.query(Value::map({{"project", options.project}})))["nodes"];
  const Format format = client.common.format;
  if (print_data(nodes.is_list() ? nodes : Value::list(), format)) return;
  Table table{{"GROUP", "KIND", "NAMESPACE", "NAME", "ORPHANED", "AGE", "HEALTH", "REASON"}};
  for (const auto& [lines, node] : branches_of(nodes)) {
    if (!lines.empty() && format != Format::Tree && format != Format::DetailedTree) continue;
    const ObjectId id = id_in(node);
    table.push_back({lines + id.type.group, id.type.kind, id.ns, id.name, "No", age_of(node),
                     node["health"]["status"].string(), node["health"]["message"].string()});
  }
  for (Row& row : table) row.resize(format == Format::DetailedTree ? row.size() : 5);
  print_table(table);
}

int logs(Client& client, const Options& options) {
  const AppName app = options.apps.one();
  Value query;
  options.logs.set(query);
  const std::unique_ptr<Stream> lines = client.stream(app.path("logs"), app.query(query));
  int status = 0;
  while (const std::optional<Value> entry = lines->next()) {
    if ((*entry)["last"].boolean()) return status;
    if ((*entry)["failed"].boolean()) {
      print_aside((*entry)["content"].string());
      status = 1;
    } else {
      print_line((*entry)["content"].text());
    }
    if (query.contains("follow") && !finish_output()) return status;
  }
  throw Error({}, "the logs were cut off");
}

}  // namespace

Flags diff_tuning_flags() {
  return {unsupported(
      "--server-side-diff-concurrency,--server-side-diff-max-batch-kb,--ignore-normalizer-jq-execution-timeout",
      "the server does the comparing")};
}

bool print_differences(Client& client, const Value& application, const Content& content) {
  Value request = content.parameters(application);
  request.set("namespace", namespace_of(application));
  if (!content.local.empty()) request.set("manifests", to_yaml_stream(content.objects(client, application)));
  const std::string path = fmt::format("/api/drover/v1/applications/{}/diff", net::url_escape(name_of(application)));
  const Value answer = client.call("POST", path, {}, request);
  const auto text_of = [](const Value& side) { return side.is_null() ? "" : to_yaml(side); };
  for (const Value& item : answer["items"].items()) {
    const ObjectId id = id_in(item);
    print_line();
    print_line(fmt::format("===== {}/{} {}/{} ======", id.type.group, id.type.kind, id.ns, id.name));
    print_diff(text_of(item["live"]), text_of(item["target"]));
  }
  for (const Value& item : answer["uncompared"].items()) {
    print_aside(fmt::format("{} holds secrets, so it is compared only for those who may sync this content",
                            to_string(id_in(item))));
  }
  if (!answer["error"].text().empty()) print_aside("A sync would fail: " + answer["error"].string());
  return !answer["items"].empty();
}

Command app_content_commands(const CommonOptions& common) {
  Group<Options> group(common, "app", "");
  Options& to = group.options();
  const Flags one = to.apps.one_flags(common);
  group
      .add(
          "diff", "Show what a sync would change",
          one + to.content.flags() + refresh_flags(to.refresh, to.hard_refresh) + diff_tuning_flags() +
              Flags{{"--exit-code", &to.sets_status, "", "With =false, a difference is no failure"},
                    {"--diff-exit-code", &to.status, "N", "The exit status for a difference [1]"},
                    {"--server-side-diff", &to.server_side, "", "Always on: the cluster says what would change"},
                    unsupported("--server-side-generate,--local-include", "--local renders here, as the server would")},
          diff, {"shop", "shop --revision v1.4.0", "shop --local deploy"})
      .misuse_status = 2;
  group.add("manifests", "Print an application's objects",
            one + to.content.flags() +
                Flags{{"--source", &to.source, "", "As rendered, or as on the cluster [git]", {"git", "live"}}},
            manifests, {"shop", "shop --source live"}, {Format::Text, Format::Yaml, Format::Json});
  group.add("resources", "List an application's objects",
            one + Flags{{"--project", &to.project, "NAME", "The project that it must be in"},
                        unsupported("--orphaned", "it does not look for orphaned objects")},
            resources, {"shop -o tree"}, object_formats({Format::Tree, Format::DetailedTree}));
  group.add("logs", "Print the logs of an application's Pods", one + to.logs.to_set(), logs,
            {"shop --kind Deployment --name web --follow"});
  return group.finish();
}

}  // namespace drover::cli::remote
