#include <algorithm>

#include "cli/remote/fields.hpp"
#include "cli/remote/output.hpp"
#include "cli/remote/proj.hpp"

namespace drover::cli::remote {
namespace {

using enum Gather;

constexpr Field window_fields[] = {
    {"-k,--kind", "KIND", "kind", "allow or deny"},
    {"--schedule", "CRON", "schedule", "When it opens"},
    {"--duration", "DURATION", "duration", "How long it stays open", as_duration},
    {"--time-zone", "ZONE", "timeZone", "The schedule's [UTC]"},
    {"--applications", "GLOB", "applications", "The applications that it is for", as_text, CommaList},
    {"--namespaces", "GLOB", "namespaces", "The namespaces that it is for", as_text, CommaList},
    {"--clusters", "GLOB", "clusters", "The clusters that it is for", as_text, CommaList},
    {"--use-and-operator", "", "andOperator", "All of those three must match, and not just one", as_switch},
    {"--manual-sync", "", "manualSync", "It stops only automated syncs", as_switch},
    {"--sync-overrun", "", "syncOverrun", "A sync that has begun may go on", as_switch},
    {"--description", "TEXT", "description", "What it is for"},
};

struct Options {
  std::string project;
  int id = 0;
  FieldFlags window{window_fields};
};

void change_window(Client& client, const Options& options, const std::function<void(Value&)>& change) {
  change_project(client, options.project, [&](Value& spec) {
    std::vector<Value>& windows = spec.edit("syncWindows").edit_items();
    if (static_cast<size_t>(options.id) >= windows.size())
      throw Error({}, "the project {} has no window {}", options.project, options.id);
    change(windows[options.id]);
    std::erase(windows, Value());
    return "";
  });
}

void add(Client& client, const Options& options) {
  Value window = Value::map({{"timeZone", "UTC"}});
  options.window.set(window);
  if (!window.contains("kind") || !window.contains("schedule") || !window.contains("duration")) {
    throw Error({}, "a window needs --kind, --schedule and --duration");
  }
  change_project(client, options.project, [&](Value& spec) {
    spec.edit("syncWindows").push_back(window);
    return "";
  });
}

void update(Client& client, const Options& options) {
  if (options.window.empty()) throw Error({}, "give something to change, such as --schedule");
  change_window(client, options, [&](Value& window) { options.window.set(window); });
}

void delete_window(Client& client, const Options& options) {
  change_window(client, options, [](Value& window) { window = {}; });
}

void list(Client& client, const Options& options) {
  const Value windows = client.get(path_of({"projects", options.project}))["spec"]["syncWindows"];
  const Value open = client.get(path_of({"projects", options.project, "syncwindows"}))["windows"];
  const auto row = [&](const Value& window) -> Row {
    const auto state = [&](const char* key) { return window[key].boolean() ? "Enabled" : "Disabled"; };
    const auto names = [&](const char* key) { return joined(window[key], ",", "-"); };
    return {std::to_string(&window - windows.items().data()),
            std::ranges::count(open.items(), window) > 0 ? "Active" : "Inactive",
            window["kind"].string(),
            window["schedule"].string(),
            window["duration"].string(),
            names("applications"),
            names("namespaces"),
            names("clusters"),
            state("manualSync"),
            state("syncOverrun"),
            window["timeZone"].string(),
            state("andOperator")};
  };
  print_list(windows, client.common.format,
             {{"ID", "STATUS", "KIND", "SCHEDULE", "DURATION", "APPLICATIONS", "NAMESPACES", "CLUSTERS", "MANUALSYNC",
               "SYNCOVERRUN", "TIMEZONE", "USEANDOPERATOR"},
              row});
}

}  // namespace

Command proj_windows_command(const CommonOptions& common) {
  Group<Options> group(common, "proj windows", "Manage the times at which a project's applications may sync");
  Options& to = group.options();
  const Flag project = project_argument(common, to.project);
  const Flags window{project, argument("ID", &to.id, "From `proj windows list`")};
  group.add("add", "Add a window", Flags{project} + to.window.to_set(), add,
            {"till --kind deny --schedule '0 8 * * *' --duration 12h --applications '*'"});
  group.add("list", "List the windows", {project}, list, {"till"}, object_formats());
  group.add("update", "Change a window", window + to.window.to_set(), update, {"till 0 --duration 10h"});
  group.add("delete", "Delete a window", window, delete_window, {"till 0"});

  const auto add_switch = [&](const char* name, const char* summary, const char* field, const Value& value) {
    const auto run = [field, value](Client& client, const Options& options) {
      change_window(client, options, [&](Value& chosen) { set_field(chosen, field, value); });
    };
    group.add(name, summary, window, run, {"till 0"});
  };
  add_switch("enable-manual-sync", "Let a window stop only automated syncs", "manualSync", true);
  add_switch("disable-manual-sync", "Let it stop all syncs", "manualSync", {});
  add_switch("enable-sync-overrun", "Let a sync that has begun go on", "syncOverrun", true);
  add_switch("disable-sync-overrun", "Let a window stop it", "syncOverrun", {});
  return group.finish();
}

}  // namespace drover::cli::remote
