#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/consent.hpp"
#include "cli/remote/app_spec.hpp"
#include "cli/remote/app_state.hpp"
#include "cli/remote/app_view.hpp"
#include "cli/remote/follow.hpp"
#include "cli/remote/input.hpp"
#include "cli/table.hpp"
#include "cli/terminal.hpp"

namespace drover::cli::remote {
namespace {

/// `argocd`'s, for a sync that ran and did not succeed.
constexpr int failed_status = 1;

Value as_strategy(const std::string& word) {
  if (word != "apply" && word != "hook") throw Error({}, "expected apply or hook");
  return Value::map({{word, Value::map()}});
}

constexpr Field request_fields[] = {
    {"--prune", "", "prune", "Delete what has left the source", as_switch},
    {"--dry-run", "", "dryRun", "Change nothing", as_switch},
    {"--strategy", "NAME", "strategy", "hook, or apply to run no hooks [hook]", as_strategy},
    {"--info", "NAME=VALUE", "infos", "A note to keep with the operation", to_pair, Gather::List},
    {"--retry-limit", "N", "retryStrategy.limit", "How often to try again", as_number},
    {"--retry-backoff-duration", "DURATION", "retryStrategy.backoff.duration", "The first delay [5s]", as_duration},
    {"--retry-backoff-factor", "N", "retryStrategy.backoff.factor", "How the delay grows [2]", as_number},
    {"--retry-backoff-max-duration", "DURATION", "retryStrategy.backoff.maxDuration", "The longest [3m]", as_duration},
    {"--retry-refresh", "", "retryStrategy.refresh", "Each try takes the latest revision", as_switch},
};

struct Options {
  AppChoice apps;
  Content content;
  FieldFlags request{request_fields};
  Words resources;
  Words labels;
  Goal goal;
  int timeout = 0;
  int history_id = -1;
  bool until_deleted = false;
  bool force = false;
  bool replace = false;
  bool server_side = false;
  bool out_of_sync_only = false;
  bool async = false;
  bool previews = false;
  bool prune = false;
  bool yes = false;
  bool cascade = true;
  std::string propagation;
};

/// With its project, the API may say that it does not exist.
Followed followed(const Value& application) {
  const AppName app(application);
  return {app.path(), app.query(Value::map({{"name", app.name}, {"projects", project_in(application["spec"])}})),
          path_of({"stream", "applications"}), "application"};
}

void await_deletion(Client& client, const Value& application, int timeout) {
  const auto has_gone = [&](const Value& state) { return uid_of(state) != uid_of(application); };
  if (!follow(client, followed(application), has_gone, deadline_after(timeout))) {
    throw Error({}, "timed out ({}s) waiting for the application {} to go", timeout, name_of(application));
  }
}

/// Prints a line for each object that changes, and the conditions, which may say why none does.
class Progress {
 public:
  Progress(const ObjectFilter& filter, bool prints) : filter_(filter), prints_(prints) {}

  /// Answers an object that has just become degraded, if any.
  std::optional<ObjectId> note(const Value& application) {
    std::optional<ObjectId> degraded;
    Table rows;
    if (states_.empty())
      rows.push_back({"TIMESTAMP", "GROUP", "KIND", "NAMESPACE", "NAME", "STATUS", "HEALTH", "HOOK", "MESSAGE"});
    for (const ObjectState& state : object_states(application)) {
      if (!filter_.includes(state.id)) continue;
      ObjectState& last = states_[{state.id, state.hook}];
      if (last == state) continue;
      const bool was_known = !last.id.name.empty() && last.health != "Unknown" && last.health != "Degraded";
      if (was_known && state.health == "Degraded") degraded = state.id;
      last = state;
      Row& row = rows.emplace_back(row_of(state));
      row.insert(row.begin(), token_time(current_time().time_since_epoch().count()));
    }
    if (prints_ && !states_.empty()) print(format_table(rows, widths_));
    const Value& conditions = application["status"]["conditions"];
    if (prints_ && std::exchange(conditions_, conditions) != conditions && print_conditions(application)) print_line();
    finish_output();
    return degraded;
  }

 private:
  const ObjectFilter& filter_;
  bool prints_;
  std::vector<size_t> widths_{0, 0, 0, 0, 0, 9, 11, 8, 0};  ///< with room for the states that may come
  std::map<std::pair<ObjectId, std::string>, ObjectState> states_;
  Value conditions_;
};

/// Prints the way to the goal and the state at the end, which it answers. Throws Error if that is not the goal.
Value await(Client& client, Value application, const Goal& goal, const Options& options) {
  const ObjectFilter filter(options.resources);
  const Format format = client.common.format;
  const std::string name = AppName(application).qualified();
  Progress progress(filter, format != Format::Json && format != Format::Yaml);
  std::optional<ObjectId> degraded;
  const auto is_over = [&](const Value& state) {
    if (state.is_null()) throw Error({}, "the application {} has been deleted", name);
    application = state;
    if (goal.is_reached(state, filter)) return true;
    const std::optional<ObjectId> worse = progress.note(state);
    if (goal.health && !goal.degraded) degraded = worse;
    return degraded.has_value();
  };
  const bool in_time = follow(client, followed(application), is_over, deadline_after(options.timeout));
  if (!print_data(application, format)) {
    print_line();
    print_summary(client, application);
    print_conditions(application);
    print_line();
    if (goal.operation) print_operation(application);
    print_objects_of(client, application);
  }
  if (degraded) throw Error({}, "{} of the application {} has become Degraded", to_string(*degraded), name);
  if (!in_time) throw Error({}, "timed out ({}s) waiting for the application {}", options.timeout, name);
  return application;
}

/// Waits for the operation that the application has just been given, and answers the exit status.
int await_operation(Client& client, const Value& started, const Options& options, bool wants_all) {
  const Value application = await(client, started, {.operation = true}, options);
  const Value& state = application["status"]["operationState"];
  const auto fail = [](Diagnostic why) {
    report({std::move(why)});
    return failed_status;
  };
  if (state["phase"] != "Succeeded")
    return fail(error_at({}, "the operation ended as {}: {}", state["phase"].text(), state["message"].text()));
  const size_t kept = std::ranges::count_if(state["syncResult"]["resources"].items(),
                                            [](const Value& result) { return result["status"] == "PruneSkipped"; });
  if (kept == 0 || !wants_all || application["status"]["sync"]["status"] == "Synced") return 0;
  return fail({.message = fmt::format("{} left to prune", count_of(kept, "object")),
               .hint = "--prune deletes what has left the source"});
}

/// Those that `--resource` and `--label` choose. Null for all.
Value chosen_objects(Client& client, const Value& application, const Options& options) {
  if (options.resources.empty() && options.labels.empty()) return {};
  Words patterns = options.resources;
  if (!options.labels.empty()) {
    for (const Value& object : options.content.objects(client, application)) {
      const auto carries = [&](const std::string& label) {
        const Value pair = to_pair(label);
        return labels_of(object)[pair["name"].text()] == pair["value"];
      };
      if (std::ranges::any_of(options.labels, carries)) {
        patterns.push_back(
            fmt::format("{}:{}:{}/{}", group_of(object), kind_of(object), namespace_of(object), name_of(object)));
      }
    }
    if (patterns.size() == options.resources.size())
      throw Error({}, "no object of {} has such a label", name_of(application));
  }
  const ObjectFilter filter(patterns);
  Value chosen;
  for (const Value& entry : application["status"]["resources"].items()) {
    const ObjectId id = id_in(entry);
    if (filter.includes(id))
      chosen.push_back(
          Value::map({{"group", id.type.group}, {"kind", id.type.kind}, {"namespace", id.ns}, {"name", id.name}}));
  }
  if (chosen.empty()) throw Error({}, "no object of {} matches --resource", name_of(application));
  return chosen;
}

Value sync_request(Client& client, const Value& application, const Options& options) {
  Value request = options.content.parameters(application);
  options.request.set(request);
  set_field(request, "retryStrategy", with_default_backoff(request["retryStrategy"]));
  if (options.force)
    set_field(request, request["strategy"].contains("apply") ? "strategy.apply.force" : "strategy.hook.force", true);
  Value sync_options;
  if (options.replace) sync_options.push_back("Replace=true");
  if (options.server_side) sync_options.push_back("ServerSideApply=true");
  if (options.out_of_sync_only) sync_options.push_back("ApplyOutOfSyncOnly=true");
  set_field(request, "syncOptions.items", sync_options);
  set_field(request, "resources", chosen_objects(client, application, options));
  if (!options.content.local.empty())
    request.set("manifests", to_manifests(options.content.objects(client, application)));
  return AppName(application).query(request);
}

int run_sync(Client& client, const Options& options) {
  deadline_after(options.timeout);
  for (const AppName& app : options.apps.several(client)) {
    const Value application = client.get(app.path(), app.query());
    const Value request = sync_request(client, application, options);
    if (options.previews) {
      print_line(fmt::format("====== Previewing differences between live and desired state of application {} ======",
                             app.qualified()));
      if (!print_differences(client, application, options.content)) {
        print_line("====== No Differences found ======");
        continue;
      }
      if (!options.yes) require_consent(fmt::format("Sync {}?", app.qualified()));
    }
    client.call("POST", app.path("sync"), {}, request);
    if (options.async) continue;
    const bool wants_all = !request.contains("resources") && !request["dryRun"].boolean();
    if (const int status = await_operation(client, application, options, wants_all); status != 0) return status;
  }
  return 0;
}

void run_wait(Client& client, const Options& options) {
  const Goal goal = options.goal == Goal() ? Goal{.sync = true, .health = true, .operation = true} : options.goal;
  for (const AppName& app : options.apps.several(client)) {
    if (!options.until_deleted) {
      await(client, client.get(app.path(), app.query()), goal, options);
      continue;
    }
    try {
      await_deletion(client, client.get(app.path(), app.query()), options.timeout);
    } catch (const Refusal& refusal) {
      if (refusal.code != Code::NotFound) throw;
    }
    print_line(fmt::format("Application '{}' deleted", app.qualified()));
  }
}

int rollback(Client& client, const Options& options) {
  const AppName app = options.apps.one();
  const Value application = client.get(app.path(), app.query());
  const std::span<const Value> history = application["status"]["history"].items();
  if (options.history_id == -1 && history.size() < 2)
    throw Error({}, "the application {} has no earlier sync to go back to", app.name);
  const int64_t id = options.history_id == -1 ? history[history.size() - 2]["id"].integer() : options.history_id;
  if (std::ranges::none_of(history, [&](const Value& entry) { return entry["id"].integer() == id; }))
    throw Error({}, "the application {0} has no sync with the id {1}: `drover app history {0}` lists them", app.name,
                id);
  client.call("POST", app.path("rollback"), {}, app.query(Value::map({{"id", id}, {"prune", options.prune}})));
  return await_operation(client, application, options, false);
}

void terminate(Client& client, const Options& options) {
  const AppName app = options.apps.one();
  client.call("DELETE", app.path("operation"), app.query());
  print_line(fmt::format("Application '{}' operation terminating", app.name));
}

void run_delete(Client& client, const Options& options) {
  const std::vector<AppName> apps = options.apps.several(client);
  Value names;
  for (const AppName& app : apps) names.push_back(app.qualified());
  if (options.cascade && !options.yes)
    confirm_on_terminal(fmt::format("Delete {}, with all of the objects on the cluster?", joined(names, ", ")));
  for (const AppName& app : apps) {
    const Value application = client.get(app.path(), app.query());
    client.call("DELETE", app.path(),
                app.query(Value::map({{"cascade", options.cascade}, {"propagationPolicy", options.propagation}})));
    warn_if_generated(application);
    if (options.until_deleted) await_deletion(client, application, 0);
    print_line(fmt::format("application '{}' deleted", app.qualified()));
  }
}

}  // namespace

Command app_sync_commands(const CommonOptions& common) {
  Group<Options> group(common, "app", "");
  Options& to = group.options();
  const Formats formats = object_formats({Format::Tree, Format::DetailedTree});
  const Flag timeout{"--timeout", &to.timeout, "SECONDS", "Stop waiting after this long"};
  const Flag resource{"--resource", &to.resources, "GROUP:KIND:NAME",
                      "Only these objects, or with '!' all but these; repeatable"};
  group.add("sync", "Make clusters match applications' sources",
            to.apps.several_flags(common) + to.request.to_set() + to.content.flags() + diff_tuning_flags() +
                Flags{{"--project", &to.apps.projects, "NAME", "The applications of this project; repeatable"},
                      resource,
                      {"--label", &to.labels, "KEY=VALUE", "Only the objects with this label; repeatable"},
                      {"--force", &to.force, "", "Delete and create what cannot be changed"},
                      {"--replace", &to.replace, "", "Replace objects instead of applying them"},
                      {"--server-side", &to.server_side, "", "Always on: drover applies on the server's side"},
                      {"--apply-out-of-sync-only", &to.out_of_sync_only, "", "Always on: what is unchanged is skipped"},
                      {"--preview-changes", &to.previews, "", "Show the differences first, and ask"},
                      {"--assumeYes,--yes", &to.yes, "", "Do not ask"},
                      {"--async", &to.async, "", "Do not wait for the sync"},
                      timeout},
            run_sync, {"shop --prune", "-l team=till --async", "shop --resource apps:Deployment:web --revision v1.4.0"},
            formats);
  group.add(
      "wait", "Wait until applications are synced and healthy",
      to.apps.several_flags(common) + Flags{{"--sync", &to.goal.sync, "", "Until it is synced"},
                                            {"--health", &to.goal.health, "", "Until it is healthy"},
                                            {"--suspended", &to.goal.suspended, "", "Until it is suspended"},
                                            {"--degraded", &to.goal.degraded, "", "Until it is degraded"},
                                            {"--operation", &to.goal.operation, "", "Until no operation is under way"},
                                            {"--delete", &to.until_deleted, "", "Until it has gone"},
                                            resource,
                                            timeout,
                                            unsupported("--hydrated", "it has no source hydrator")},
      run_wait, {"shop --timeout 300", "-l team=till --health --suspended"}, formats);
  group.add("rollback", "Sync an application to an entry of its history",
            to.apps.one_flags(common) + Flags{{"ID", &to.history_id, "", "From `app history` [the last but one]"},
                                              {"--prune", &to.prune, "", "Delete what that entry did not have"},
                                              timeout},
            rollback, {"shop", "shop 4 --prune"}, formats);
  group.add("terminate-op", "End an application's running operation", to.apps.one_flags(common), terminate, {"shop"});
  group.add(
      "delete", "Delete applications, and their objects",
      to.apps.several_flags(common) +
          Flags{{"--cascade", &to.cascade, "", "With =false, the objects stay"},
                {"-p,--propagation-policy", &to.propagation, "", "How they are deleted", {"foreground", "background"}},
                {"--wait", &to.until_deleted, "", "Wait until each has gone"},
                {"-y,--yes", &to.yes, "", "Do not ask"}},
      run_delete, {"shop --wait", "shop --cascade=false"});
  return group.finish();
}

}  // namespace drover::cli::remote
