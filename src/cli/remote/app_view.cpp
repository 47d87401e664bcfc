#include "cli/remote/app_view.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/remote/app_state.hpp"
#include "render/renderer.hpp"

namespace drover::cli::remote {
namespace {

constexpr size_t short_commit = 7;

std::string conditions_text(const Value& application) {
  std::map<std::string_view, int> counts;
  for (const Value& condition : application["status"]["conditions"].items()) ++counts[condition["type"].text()];
  Words parts;
  for (const auto& [type, count] : counts)
    parts.push_back(count > 1 ? fmt::format("{}({})", type, count) : std::string(type));
  return joined(to_list(parts), ",", "<none>");
}

std::string sync_text(const Value& application) {
  const Value& sync = application["status"]["sync"];
  const std::string_view target = first_source(application["spec"])["targetRevision"].text();
  std::string text = sync["status"].string();
  if (text == "Synced" || text == "OutOfSync") text += fmt::format(" {} {}", text == "Synced" ? "to" : "from", target);
  const bool is_commit = target.size() >= short_commit && trim(target, "0123456789abcdefABCDEF").empty();
  const std::string_view revision = sync["revision"].text();
  return is_commit || revision.size() <= short_commit ? text
                                                      : fmt::format("{} ({})", text, revision.substr(0, short_commit));
}

void print_windows(const Value& windows) {
  const auto has = [&](const char* list, const char* kind) {
    return std::ranges::any_of(windows[list].items(), [&](const Value& window) { return window["kind"] == kind; });
  };
  const bool is_closed =
      has("activeWindows", "deny") || (has("assignedWindows", "allow") && !has("activeWindows", "allow"));
  print_field("SyncWindow:", !is_closed                     ? "Sync Allowed"
                             : windows["canSync"].boolean() ? "Manual Allowed"
                                                            : "Sync Denied");
  Value assigned;
  for (const Value& window : windows["assignedWindows"].items()) {
    assigned.push_back(
        fmt::format("{}:{}:{}", window["kind"].text(), window["schedule"].text(), window["duration"].text()));
  }
  if (!assigned.empty()) print_field("Assigned Windows:", joined(assigned));
}

void print_tree(const Value& application, const Value& nodes, bool detailed) {
  std::map<ObjectId, ObjectState> states;
  for (const ObjectState& state : object_states(application)) states[state.id] = state;
  Table table{detailed ? Row{"KIND/NAME", "STATUS", "HEALTH", "AGE", "MESSAGE", "REASON"}
                       : Row{"KIND/NAME", "STATUS", "HEALTH", "MESSAGE"}};
  for (const auto& [lines, node] : branches_of(nodes)) {
    const ObjectId id = id_in(node);
    const ObjectState& state =
        states.try_emplace(id, ObjectState{.health = node["health"]["status"].string()}).first->second;
    Row& row =
        table.emplace_back(Row{fmt::format("{}{}/{}", lines, id.type.kind, id.name), state.status, state.health});
    if (detailed) row.push_back(age_of(node));
    row.push_back(state.message);
    if (detailed) row.push_back(node["health"]["message"].string());
  }
  print_table(table);
}

}  // namespace

Listing application_listing() {
  const auto row = [](const Value& application) -> Row {
    const Value& spec = application["spec"];
    const Value& status = application["status"];
    const Value& source = first_source(spec);
    return {AppName(application).qualified(),
            cluster_in(spec),
            spec["destination"]["namespace"].string(),
            project_in(spec),
            status["sync"]["status"].string(),
            status["health"]["status"].string(),
            replace_all(replace_all(policy_text(spec, "Manual"), "Automated", "Auto"), " (Prune)", "-Prune"),
            conditions_text(application),
            source["repoURL"].string(),
            source["path"].string(),
            source["targetRevision"].string()};
  };
  return {{"NAME", "CLUSTER", "NAMESPACE", "PROJECT", "STATUS", "HEALTH", "SYNCPOLICY", "CONDITIONS", "REPO", "PATH",
           "TARGET"},
          row};
}

Row row_of(const ObjectState& state) {
  const auto& [id, status, health, hook, message] = state;
  return {id.type.group, id.type.kind, id.ns, id.name, status, health, hook, message};
}

std::string cluster_in(const Value& spec) {
  const Value& destination = spec["destination"];
  return destination[destination["server"].text().empty() ? "name" : "server"].string();
}

std::string project_in(const Value& spec) {
  return spec["project"].text().empty() ? "default" : spec["project"].string();
}

const Value& first_source(const Value& spec) {
  return spec["sources"].items().empty() ? spec["source"] : spec["sources"].items().front();
}

std::string policy_text(const Value& spec, std::string_view manual) {
  const Value& automated = spec["syncPolicy"]["automated"];
  if (!automated.is_map() || !automated["enabled"].boolean(true)) return std::string(manual);
  return automated["prune"].boolean() ? "Automated (Prune)" : "Automated";
}

void print_sources(const Value& spec) {
  print_line(spec["sources"].empty() ? "Source:" : "Sources:");
  for (const Value& source : render::sources_of(Value::map({{"spec", spec}}))) {
    print_field("- Repo:", source["repoURL"].text());
    print_field("  Target:", source["targetRevision"].text());
    const std::vector<std::pair<std::string_view, std::string>> details{
        {"  Path:", source["path"].string()},
        {"  Ref:", source["ref"].string()},
        {"  Helm Values:", joined(source["helm"]["valueFiles"])},
        {"  Name Prefix:", source["kustomize"]["namePrefix"].string()}};
    for (const auto& [label, text] : details) {
      if (!text.empty()) print_field(label, text);
    }
  }
}

void print_parameters(const Value& source) {
  if (!source["helm"].is_map()) return;
  Table table{{"NAME", "VALUE"}};
  for (const Value& parameter : source["helm"]["parameters"].items()) {
    const std::string value = parameter["value"].string();
    table.push_back({parameter["name"].string(), value.size() > 80 ? fmt::format("{:.77}...", value) : value});
  }
  print_lines("\n\n");
  print_table(table);
}

void print_summary(Client& client, const Value& application) {
  const AppName app(application);
  const Value& spec = application["spec"];
  const Value windows = client.find(app.path("syncwindows"), app.query());
  print_field("Name:", app.qualified());
  print_field("Project:", project_in(spec));
  print_field("Server:", cluster_in(spec));
  print_field("Namespace:", spec["destination"]["namespace"].text());
  if (client.is_remote()) {
    const std::string console = client.get(path_of({"settings"}))["url"].string();
    print_field("URL:", fmt::format("{}/applications/{}", console.empty() ? client.login().url() : console, app.name));
  }
  print_sources(spec);
  if (windows.is_map()) print_windows(windows);
  print_field("Sync Policy:", policy_text(spec, "Manual"));
  print_field("Sync Status:", sync_text(application));
  print_field("Health Status:", application["status"]["health"]["status"].text());
}

bool print_conditions(const Value& application) {
  Table table{{"CONDITION", "MESSAGE", "LAST TRANSITION"}};
  for (const Value& condition : application["status"]["conditions"].items()) {
    table.push_back(
        {condition["type"].string(), condition["message"].string(), long_time(condition["lastTransitionTime"])});
  }
  if (table.size() == 1) return false;
  print_line();
  print_table(table);
  return true;
}

void print_operation(const Value& application) {
  const Value& state = application["status"]["operationState"];
  if (!state.is_map()) return;
  if (const Value& result = state["syncResult"]; result.is_map()) {
    print_field("Operation:", "Sync");
    print_field("Sync Revision:", joined(result["revisions"], ", ", result["revision"].text()));
  }
  print_field("Phase:", state["phase"].text());
  print_field("Start:", long_time(state["startedAt"]));
  print_field("Finished:", long_time(state["finishedAt"]));
  const Time end = parse_time(state["finishedAt"].text()).value_or(current_time());
  print_field("Duration:", duration_text(end - parse_time(state["startedAt"].text()).value_or(end)));
  if (!state["message"].text().empty()) print_field("Message:", state["message"].text());
}

void print_objects_of(Client& client, const Value& application) {
  if (application["status"]["resources"].empty()) return;
  print_line();
  if (const Format format = client.common.format; format == Format::Tree || format == Format::DetailedTree) {
    const AppName app(application);
    return print_tree(application, client.get(app.path("resource-tree"), app.query())["nodes"],
                      format == Format::DetailedTree);
  }
  Table table{{"GROUP", "KIND", "NAMESPACE", "NAME", "STATUS", "HEALTH", "HOOK", "MESSAGE"}};
  for (const ObjectState& state : object_states(application)) table.push_back(row_of(state));
  print_table(table);
}

void print_history(const Value& application) {
  std::vector<Table> tables;
  for (const Value& entry : application["status"]["history"].items()) {
    const std::vector<Value> sources = render::sources_of(Value::map({{"spec", entry}}));
    for (size_t i = 0; i < sources.size(); ++i) {
      const Row heading{"SOURCE", sources[i]["repoURL"].string()};
      auto table = std::ranges::find_if(tables, [&](const Table& other) { return other.front() == heading; });
      if (table == tables.end()) table = tables.insert(table, {heading, {"ID    ", "DATE", "REVISION"}});
      const std::string_view commit =
          (i < entry["revisions"].size() ? entry["revisions"].items()[i] : entry["revision"]).text();
      std::string revision = sources[i]["targetRevision"].string();
      if (commit.size() >= short_commit) revision += fmt::format(" ({})", commit.substr(0, short_commit));
      table->push_back({std::to_string(entry["id"].integer()), long_time(entry["deployedAt"]), revision});
    }
  }
  for (const Table& table : tables) {
    if (&table != tables.data()) print_line();
    print_field(table.front()[0], table.front()[1], 8);
    print_table({table.begin() + 1, table.end()});
  }
}

std::vector<Branch> branches_of(const Value& nodes) {
  std::set<std::string_view> known;
  for (const Value& node : nodes.items()) known.insert(node["uid"].text());
  std::map<std::string_view, std::vector<Value>> children;
  std::vector<Value> roots;
  for (const Value& node : nodes.items()) {
    const std::string_view parent = node["parentRefs"].empty() ? "" : node["parentRefs"].items().front()["uid"].text();
    (!parent.empty() && known.contains(parent) ? children[parent] : roots).push_back(node);
  }
  std::vector<Branch> waiting;
  for (size_t i = roots.size(); i-- > 0;) waiting.push_back({"", roots[i]});
  std::vector<Branch> branches;
  while (!waiting.empty()) {
    const Branch& branch = branches.emplace_back(std::move(waiting.back()));
    waiting.pop_back();
    const auto own = children.extract(branch.node["uid"].text());
    const std::string above = replace_all(replace_all(branch.lines, "├─", "│ "), "└─", "  ");
    for (size_t i = own ? own.mapped().size() : 0; i-- > 0;) {
      waiting.push_back({above + (i + 1 == own.mapped().size() ? "└─" : "├─"), own.mapped()[i]});
    }
  }
  return branches;
}

std::string age_of(const Value& node) {
  const std::optional<Time> created = parse_time(node["createdAt"].text());
  return created ? age_text(current_time() - *created) : "<unknown>";
}

}  // namespace drover::cli::remote
