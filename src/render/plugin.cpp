#include <algorithm>
#include <cctype>

#include <unistd.h>

#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "object/identity.hpp"
#include "object/manifest.hpp"
#include "render/job.hpp"
#include "render/refresh.hpp"
#include "render/walk.hpp"
#include "source/path.hpp"
#include "value/json.hpp"

namespace drover::render {
namespace {

namespace fs = std::filesystem;
using source::FileKind;
using Variables = std::map<std::string, std::string>;

std::string variable_name(std::string text) {
  std::ranges::transform(text, text.begin(),
                         [](unsigned char c) { return std::isalnum(c) != 0 ? std::toupper(c) : '_'; });
  return text;
}

/// Every name that an Application chooses has a prefix, so it cannot set PATH or LD_PRELOAD.
Variables variables_for(const Job& job) {
  const Value& options = job.source["plugin"];
  const Capabilities cluster = job.context.capabilities();
  std::string api_versions;
  for (const Value& version : cluster.api_versions.items()) {
    api_versions.append(api_versions.empty() ? "" : ",").append(version.text());
  }
  BuildVariables standard = job.variables;
  standard.values["KUBE_VERSION"] = plain_kube_version(cluster.kube_version);
  standard.values["KUBE_API_VERSIONS"] = api_versions;

  Variables variables = standard.values;
  for (const Value& entry : list_option(options, "env", Value::Kind::Map)) {
    require_known_options(entry, {"name", "value"});
    variables["ARGOCD_ENV_" + text_option(entry, "name")] = standard.substitute(text_option(entry, "value"));
  }
  variables["ARGOCD_APP_PARAMETERS"] = to_json(options["parameters"]);
  for (const Value& parameter : list_option(options, "parameters", Value::Kind::Map)) {
    require_known_options(parameter, {"name", "string", "map", "array"});
    const std::string name = "PARAM_" + variable_name(text_option(parameter, "name"));
    if (parameter.contains("string")) variables[name] = text_option(parameter, "string");
    for (const Entry& entry : parameter["map"].entries()) {
      variables[name + "_" + variable_name(entry.key.string())] = text_option(parameter["map"], entry.key.text());
    }
    for (size_t i = 0; const Value& item : list_option(parameter, "array", Value::Kind::String)) {
      variables[fmt::format("{}_{}", name, i++)] = item.text();
    }
  }
  return variables;
}

void copy_tree(source::TreeReader& files, const fs::path& root) {
  fs::create_directory(root);
  walk(files, "", [&](const std::string& path, FileKind kind) {
    const fs::path target = root / path;
    // A repository's own .git folder could give a plugin that runs git a program to run.
    if (source::base_name(path) == ".git") return false;
    if (kind == FileKind::Folder) {
      fs::create_directory(target);
    } else if (kind == FileKind::Link) {
      fs::create_symlink((root / files.resolve("", path)).lexically_relative(target.parent_path()), target);
    } else {
      write_file(target, files.read(path)->text());
      // Trees do not say which files are programs.
      fs::permissions(target, fs::perms::owner_all);
    }
    return true;
  });
}

std::string run_plugin(const std::string& name, const Plugin& plugin, const Variables& variables,
                       source::TreeReader& files, const std::string& folder) {
  const TemporaryFolder home;
  copy_tree(files, home.path() / "source");
  Command command{.folder = home.path() / "source" / folder, .timeout = plugin.timeout};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    command.environment[std::string(split(*entry, '=').front())] = std::nullopt;
  }
  command.environment["PATH"] = environment("PATH");
  command.environment["HOME"] = home.path();
  for (const auto& [variable, value] : variables) command.environment[variable] = value;

  const auto run = [&](const std::vector<std::string>& arguments) {
    constexpr size_t most_shown = 1000;
    command.arguments = arguments;
    Completed done = run_command(command);
    if (done.status == 0) return std::move(done.output);
    const std::string_view errors = trim(done.errors);
    throw Error({}, "the plugin {} ended with status {}: {}", name, done.status,
                errors.substr(errors.size() - std::min(errors.size(), most_shown)));
  };
  if (!plugin.init.empty()) run(plugin.init);
  return run(plugin.generate);
}

std::vector<std::string> command_of(const Value& step) {
  require_known_options(step, {"command", "args"});
  std::vector<std::string> words;
  for (const char* field : {"command", "args"}) {
    for (const Value& word : list_option(step, field, Value::Kind::String)) words.push_back(word.string());
  }
  return words;
}

Plugin plugin_of(const Value& spec) {
  // `parameters` only describes a form, and every file of the private copy can be run already.
  require_known_options(
      spec, {"version", "init", "generate", "discover", "parameters", "preserveFileMode", "provideGitCreds"});
  if (flag_option(spec, "provideGitCreds"))
    throw Error(spec.position_of("provideGitCreds"), "provideGitCreds is not supported");
  const Value& discover = spec["discover"];
  const Value& find = discover["find"];
  require_known_options(discover, {"fileName", "find"});
  if (find.contains("command")) {
    throw Error(find.position_of("command"), "discovery by a command is not supported: use fileName or find.glob");
  }
  require_known_options(find, {"glob"});
  Plugin plugin{command_of(spec["init"]), command_of(spec["generate"]), text_option(discover, "fileName")};
  if (plugin.discover.empty()) plugin.discover = text_option(find, "glob");
  return plugin;
}

}  // namespace

void read_plugins(const Source& file, std::map<std::string, Plugin>& plugins) {
  const std::vector<Value> objects = parse_manifests(file);
  if (objects.empty()) throw Error({}, "{} holds no ConfigManagementPlugin", file.name());
  for (const Value& object : objects) {
    if (kind_of(object) != "ConfigManagementPlugin")
      throw Error(object.position_of("kind"), "this is a {}, not a ConfigManagementPlugin", kind_of(object));
    const Value& spec = object["spec"];
    Plugin plugin = plugin_of(spec);
    if (plugin.generate.empty()) throw Error(object.position_of("spec"), "this plugin has no generate.command");
    const std::string version = text_option(spec, "version");
    const std::string name = fmt::format("{}{}{}", name_of(object), version.empty() ? "" : "-", version);
    if (!plugins.emplace(name, std::move(plugin)).second)
      throw Error(object["metadata"].position_of("name"), "two plugins are called {}", name);
  }
}

std::string discover_plugin(const Job& job) {
  source::TreeReader files(job.context.tree);
  for (const auto& [name, plugin] : job.settings.plugins) {
    if (!plugin.discover.empty() && !find_files(files, job.folder, plugin.discover).empty()) return name;
  }
  job.context.note(files.footprint());
  return "";
}

ObjectsPtr render_with_plugin(const Job& job) {
  const Value& options = job.source["plugin"];
  require_known_options(options, {"name", "env", "parameters"});
  const std::string name = text_option(options, "name").empty() ? discover_plugin(job) : text_option(options, "name");
  if (name.empty()) throw Error(job.source.position_of("plugin"), "no configured plugin takes this folder");
  const auto plugin = job.settings.plugins.find(name);
  if (plugin == job.settings.plugins.end() || plugin->second.generate.empty()) {
    throw Error(options["name"].position(), "the plugin \"{}\" is not configured", name);
  }

  const Variables variables = variables_for(job);
  Value key = Value::list({name});
  for (const auto& [variable, value] : variables) key.push_back(Value::list({variable, value}));
  // Of all tools, only a plugin can depend on what the cache does not see.
  const bool anew = annotations_of(job.context.request.application)[refresh_annotation] == "hard";
  return job.cache.get<Objects>(
      job.key("plugin") + to_json(key), job.context,
      [&](Recorder& recorder, Objects& objects) {
        const SourcePtr output =
            Source::make(fmt::format("(output of the plugin {})", name),
                         run_plugin(name, plugin->second, variables, recorder.files(), job.folder));
        recorder.files().footprint().keep(output);
        objects.items = parse_manifests(*output, {.repeated_keys = &objects.warnings});
      },
      anew);
}

}  // namespace drover::render
