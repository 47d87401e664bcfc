#include <functional>
#include <map>

#include <CLI/CLI.hpp>

#include "base/files.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "sandbox/sandbox.hpp"

namespace drover::cli {
namespace {

/// Declares the commands and their flags. It is the one file that knows the parsing library.
class CommandLine {
 public:
  CommandLine() {
    program_.add_flag("--version", version_, "Print drover's version");
    program_.require_subcommand(0, 1);
    program_.fallthrough();
    add_common_flags();
    add_offline_commands();
    add_plan_commands();
    add_controller_commands();
    add_sandbox_commands();
  }

  int run(int argc, char** argv) {
    try {
      program_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return program_.exit(error) == 0 ? 0 : 1;
    }
    if (chosen_ && version_) throw Error({}, "--version prints drover's version, and goes with no command");
    if (chosen_) return chosen_();
    print(version_ ? "drover " DROVER_VERSION "\n" : program_.help());
    return 0;
  }

 private:
  CLI::App& add_command(CLI::App& parent, const char* name, const char* description, std::function<int()> action) {
    CLI::App& command = *parent.add_subcommand(name, description);
    command.callback([this, action = std::move(action)] { chosen_ = action; });
    command.footer("`drover --help` lists the flags that all commands take.");
    return command;
  }

  static void add_duration(CLI::App& command, const char* name, Duration& duration, const char* description) {
    const auto parse = [name, &duration](const std::string& text) {
      duration = parse_duration(text).value_or(Duration::zero());
      if (duration <= Duration::zero()) throw CLI::ValidationError(name, text + " is not a duration such as 30s or 5m");
    };
    command.add_option_function<std::string>(name, parse, description)->type_name("DURATION");
  }

  static CLI::Option* add_repeated(CLI::App& command, const char* name, std::vector<std::string>& values,
                                   const char* type, const char* description) {
    return command.add_option(name, values, description)->type_name(type)->allow_extra_args(false);
  }

  void add_common_flags() {
    program_.add_option("--kubeconfig", common_.kubeconfig, "Instead of $KUBECONFIG or ~/.kube/config")
        ->type_name("FILE");
    program_.add_option("--context", common_.context, "The hub's context, if not the current one")->type_name("NAME");
    program_.add_option("--hub-namespace", common_.hub_namespace, "Where Argo CD's objects live [argocd]")
        ->type_name("NAME");
    add_repeated(program_, "--cluster", common_.clusters, "NAME", "Only this cluster; repeatable");
    add_repeated(program_, "--repo", common_.repositories, "URL=DIR", "Read a repository from a folder; repeatable");
    const auto choose = [this](const std::string& name) {
      common_.format = name == "json" ? Format::Json : Format::Text;
    };
    program_.add_option_function<std::string>("-o,--output", choose, "[text]")->check(CLI::IsMember({"text", "json"}));
  }

  void add_paths(CLI::App& command) {
    command.add_option("PATH", common_.paths, "Files, folders or kustomizations with hub objects")->required();
    add_recursion(command);
    add_tool_flags(command);
  }

  void add_recursion(CLI::App& command) {
    command.add_flag("-R,--recursive", common_.rendering.recurse, "Also read a plain folder's subfolders");
  }

  void add_load_restrictor(CLI::App& command) {
    const auto restrict_loads = [this](const std::string& name) {
      common_.rendering.kustomize_loads_anywhere = name == "LoadRestrictionsNone";
    };
    command
        .add_option_function<std::string>("--load-restrictor", restrict_loads, "Which files a kustomization may read")
        ->check(CLI::IsMember({"LoadRestrictionsRootOnly", "LoadRestrictionsNone"}));
  }

  /// What only the operator may allow an Application.
  void add_tool_flags(CLI::App& command) {
    add_repeated(command, "--plugin", common_.plugin_files, "FILE", "A ConfigManagementPlugin; repeatable");
    add_load_restrictor(command);
  }

  /// These mean what they do to `helm template` and `kustomize build`.
  void add_rendering_flags(CLI::App& command) {
    render::PathOptions& options = common_.rendering;
    render::ChartFlags& chart = options.chart;
    command.add_option("--release,--name-template", chart.release, "A chart's release name [release-name]")
        ->type_name("NAME");
    command.add_option("-n,--namespace", chart.ns, "Its namespace [default]")->type_name("NAME");
    add_repeated(command, "-f,--values", chart.value_files, "FILE", "Values from a file or URL; repeatable")
        ->delimiter(',');
    add_repeated(command, "--set", chart.set, "KEY=VALUE", "Set values; this and the next four are repeatable");
    add_repeated(command, "--set-string", chart.set_string, "KEY=VALUE", "Set values to strings");
    add_repeated(command, "--set-json", chart.set_json, "KEY=JSON", "Set values to JSON");
    add_repeated(command, "--set-file", chart.set_file, "KEY=FILE", "Set values to files' text");
    add_repeated(command, "--set-literal", chart.set_literal, "KEY=TEXT", "Set one value to exactly this text");
    add_repeated(command, "-s,--show-only", chart.show_only, "PATTERN", "Only these templates; repeatable");
    command.add_flag("--include-crds", chart.include_crds, "Also give what is under crds/");
    command.add_flag("--no-hooks", chart.no_hooks, "Leave out hooks");
    command.add_flag("--skip-tests", chart.skip_tests, "Leave out test hooks");
    command.add_flag("--skip-schema-validation", chart.skip_schema_validation, "Do not check values.schema.json");
    command.add_flag("--is-upgrade", chart.is_upgrade, "Set .Release.IsUpgrade");
    command.add_option("--kube-version,--helm-kube-version", options.kube_version, "For .Capabilities")
        ->type_name("VERSION");
    add_repeated(command, "-a,--api-versions,--helm-api-versions", options.api_versions, "API",
                 "For .Capabilities; repeatable")
        ->delimiter(',');
    add_load_restrictor(command);
    command.add_flag("--enable-helm,--dependency-update")
        ->description("Always on: helmCharts work, and missing dependencies are fetched");
  }

  void add_offline_commands() {
    CLI::App& render = add_command(program_, "render", "Print the objects of a file, folder, kustomization or chart",
                                   [this] { return render_command(common_); });
    render.add_option("PATH", common_.paths, "One file or folder")->required();
    add_recursion(render);
    add_rendering_flags(render);

    CLI::App& expand = add_command(program_, "expand", "Print the Placements' decisions and the Applications, offline",
                                   [this] { return expand_command(common_, out_); });
    add_paths(expand);
    expand.add_option("--out", out_, "Also write DIR/<cluster>/<application>.yaml")->type_name("DIR");
  }

  void add_plan_commands() {
    CLI::App& plan = add_command(program_, "plan", "Show what would change on each cluster",
                                 [this] { return plan_command(common_, plan_); });
    add_paths(plan);
    plan.add_flag("--detailed-exitcode", plan_.detailed_exit_code,
                  "Exit 0 for no changes, 2 for changes, 1 for an error");

    CLI::App& apply = add_command(program_, "apply", "Plan, ask, and make the changes",
                                  [this] { return apply_command(common_, plan_); });
    add_paths(apply);
    apply.add_flag("-y,--yes", plan_.yes, "Do not ask");
    apply.add_flag("--approve", plan_.approve, "Also make the changes that the plan holds for approval");
    add_duration(apply, "--timeout", plan_.timeout, "How long to wait for a wave's health or for a deletion [5m]");
  }

  void add_controller_commands() {
    CLI::App& serve =
        add_command(program_, "serve", "Run the controller", [this] { return serve_command(common_, poll_); });
    add_duration(serve, "--poll", poll_, "How often to ask each repository for commits [30s]");
    add_tool_flags(serve);

    add_command(program_, "approve", "Release a change that the controller holds",
                [this] { return approve_command(common_, names_); })
        .add_option("NAME", names_, "Applications or ApplicationSets")
        ->required();
  }

  void add_sandbox_commands() {
    CLI::App& sandbox = *program_.add_subcommand("sandbox", "A practice fleet of real API servers on this machine");
    sandbox.require_subcommand(1);
    const auto add = [&](const char* name, SandboxAction action, const char* description) -> CLI::App& {
      CLI::App& command =
          add_command(sandbox, name, description, [this, action] { return sandbox_command(action, sandbox_); });
      command.add_option("--dir", sandbox_.folder, "Holds its kubeconfig, data and logs [~/.cache/drover/sandbox]")
          ->type_name("DIR");
      return command;
    };
    add("up", SandboxAction::Up, "Start a hub and clusters")
        .add_option("--clusters", sandbox_.clusters, "How many beside the hub [3]")
        ->check(CLI::Range(0, sandbox::max_clusters));
    add("down", SandboxAction::Down, "End every process of it");
    add("stop", SandboxAction::Stop, "Stop one API server, as in an outage")
        .add_option("CLUSTER", sandbox_.cluster)
        ->required();
    add("start", SandboxAction::Start, "Start it again").add_option("CLUSTER", sandbox_.cluster)->required();
    add("simulate", SandboxAction::Simulate, "The node simulator, which `up` starts").group("");
  }

  CLI::App program_{"Drover delivers what Git declares to a fleet of Kubernetes clusters, and keeps it there.",
                    "drover"};
  std::function<int()> chosen_;
  CommonOptions common_;
  PlanFlags plan_;
  SandboxFlags sandbox_;
  bool version_ = false;
  std::string out_;
  std::vector<std::string> names_;
  Duration poll_ = std::chrono::seconds(30);
};

}  // namespace

int run_command_line(int argc, char** argv) {
  try {
    const int status = CommandLine().run(argc, argv);
    return finish_output() ? status : 1;
  } catch (const std::exception& error) {
    report({diagnose(error)});
    return 1;
  }
}

}  // namespace drover::cli
