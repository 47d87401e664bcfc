#include "cli/remote/app.hpp"

#include <fmt/format.h>

#include "cli/remote/app_spec.hpp"
#include "cli/remote/output.hpp"
#include "cli/terminal.hpp"
#include "cli/workspace.hpp"
#include "fleet/hub_objects.hpp"
#include "object/identity.hpp"
#include "render/renderer.hpp"
#include "value/json.hpp"

namespace drover::cli::remote {
namespace {

render::Capabilities capabilities_of(Client& client, const Value& destination) {
  const bool by_name = !destination["name"].text().empty();
  const Value cluster = client.get(path_of({"clusters", destination[by_name ? "name" : "server"].text()}),
                                   Value::map({{"id.type", by_name ? "name" : "url"}}));
  return {cluster["info"]["serverVersion"].string(), cluster["info"]["apiVersions"]};
}

std::vector<Value> render_locally(Client& client, Value application, const Content& content) {
  namespace fs = std::filesystem;
  if (!application["spec"]["sources"].empty()) throw Error({}, "--local is only for an application with one source");
  if (!fs::is_directory(content.local)) throw Error({}, "--local: {} is not a folder", content.local);
  const fs::path folder = fs::canonical(content.local);
  fs::path root = content.local_root.empty() ? source::find_checkout(folder) : fs::canonical(content.local_root);
  if (root.empty()) root = folder;
  if (*folder.lexically_relative(root).begin() == "..") throw Error({}, "--local must be inside --local-repo-root");

  Value& source = application.edit("spec").edit("source");
  source.set("path", folder.lexically_relative(root).string());
  source.erase("chart");
  source::RepositoryOptions options = repository_options(client.common, false);
  options.mapped[source["repoURL"].string()] = root;
  source::Repositories repositories(options);
  // Asked beforehand, since a render may run on any thread.
  render::Request request{.application = application};
  try {
    const render::Capabilities capabilities = application["status"]["sourceType"] == "Directory"
                                                  ? render::Capabilities()
                                                  : capabilities_of(client, application["spec"]["destination"]);
    if (!capabilities.kube_version.empty())
      request.capabilities = [capabilities] { return render::Capabilities(capabilities); };
  } catch (const Refusal& refusal) {
    // Only a chart needs them.
    request.capabilities = [why = refusal.diagnostic.message]() -> render::Capabilities {
      throw Error({}, "a chart is rendered for its cluster's version: {}", why);
    };
  }
  render::Renderer renderer(repositories, renderer_options(client.common, ""));
  const Outcome<render::Rendered> rendered = renderer.render(request);
  report(rendered.diagnostics);
  if (!rendered.value) throw Error({}, "{} does not render", content.local);
  // To the API, no manifests means those in the repository.
  if (rendered.value->objects.empty()) throw Error({}, "{} holds no objects", content.local);
  return rendered.value->objects;
}

}  // namespace

AppName::AppName(std::string_view text, std::string default_namespace) : ns(std::move(default_namespace)), name(text) {
  if (const size_t slash = text.find('/'); slash != std::string_view::npos) {
    ns = text.substr(0, slash);
    name = text.substr(slash + 1);
  }
}

AppName::AppName(const Value& object) : ns(namespace_of(object)), name(name_of(object)) {}

std::string AppName::path(std::string_view part) const {
  return part.empty() ? path_of({"applications", name}) : path_of({"applications", name, part});
}

Value AppName::query(Value more) const {
  more.set("appNamespace", ns);
  return more;
}

Flag AppChoice::namespace_flag() {
  return {"-N,--app-namespace", &ns, "NAME", "The Application's own namespace"};
}

Flags AppChoice::one_flags(const CommonOptions& common) {
  return {name_argument(common, "applications", &name), namespace_flag()};
}

Flags AppChoice::several_flags(const CommonOptions& common) {
  return {name_argument(common, "applications", &names, false),
          namespace_flag(),
          {"-l,--selector", &selector, "SELECTOR", "The applications with these labels, in place of names"}};
}

std::vector<AppName> AppChoice::several(Client& client) const {
  if (names.empty() == (selector.empty() && projects.empty())) throw Error({}, "give either names, or a selector");
  std::vector<AppName> chosen;
  chosen.reserve(names.size());
  for (const std::string& text : names) chosen.emplace_back(text, ns);
  if (!names.empty()) return chosen;
  const Value list =
      client.get(path_of({"applications"}),
                 Value::map({{"selector", selector}, {"projects", to_list(projects)}, {"appNamespace", ns}}));
  for (const Value& application : list["items"].items()) chosen.emplace_back(application);
  if (chosen.empty()) throw Error({}, "no application matches");
  return chosen;
}

Flags Content::flags() {
  return {{"--revision", &revision, "REV", "This revision, instead of the one that the application follows"},
          {"--revisions", &revisions, "REV", "The same for one of several sources; repeatable"},
          {.names = "--source-positions",
           .target = &positions,
           .type = "N",
           .help = "The source of each of those, counted from 1",
           .splits_at_commas = true},
          {"--source-names", &source_names, "NAME", "The same by name; repeatable"},
          {"--local", &local, "DIR", "Render this folder, instead of the repository's"},
          {"--local-repo-root", &local_root, "DIR", "The repository around it [its Git checkout]"}};
}

Value Content::parameters(const Value& application) const {
  const size_t sources = application["spec"]["sources"].size();
  if (!local.empty() && !(revision.empty() && revisions.empty())) throw Error({}, "--local goes with no revision");
  if (!revision.empty() && sources > 0)
    throw Error({}, "the application has `sources`: give --revisions and --source-positions");
  if (positions.size() + source_names.size() != revisions.size() || !(positions.empty() || source_names.empty())) {
    throw Error({}, "give one of --source-positions or of --source-names for each of --revisions");
  }
  Value result = revision.empty() ? Value::map() : Value::map({{"revision", revision}});
  for (size_t i = 0; i < revisions.size(); ++i) {
    const int64_t position =
        positions.empty() ? position_of_source(application, source_names[i]) : as_number(positions[i]).integer();
    if (position < 1 || static_cast<size_t>(position) > sources)
      throw Error({}, "the application has no source {}", position);
    result.edit("revisions").push_back(revisions[i]);
    result.edit("sourcePositions").push_back(position);
  }
  return result;
}

std::vector<Value> Content::objects(Client& client, const Value& application) const {
  const Value query = parameters(application);
  if (!local.empty()) return render_locally(client, application, *this);
  const AppName app(application);
  const Value answer = client.get(app.path("manifests"), app.query(query));
  std::vector<Value> found;
  for (const Value& manifest : answer["manifests"].items()) found.push_back(parse_json(manifest.text()));
  return found;
}

Flags refresh_flags(bool& normal, bool& hard) {
  return {{"--refresh", &normal, "", "First look for new commits"}, {"--hard-refresh", &hard, "", "And render afresh"}};
}

Value refresh_query(bool normal, bool hard) {
  return Value::map({{"refresh", hard ? "hard" : normal ? "normal" : ""}});
}

Value to_manifests(const std::vector<Value>& objects) {
  Value texts = Value::list();
  for (const Value& object : objects) texts.push_back(to_json(object));
  return texts;
}

void warn_if_generated(const Value& application) {
  const std::string_view set = fleet::owning_set(application);
  if (set.empty()) return;
  print_aside(fmt::format("The ApplicationSet {} generates {}, and may undo this: change the set, or use `drover hold`",
                          set, name_of(application)));
}

std::string_view effect_of(const Value& before, const Value& after) {
  if (before.is_null()) return "created";
  for (const std::string_view path : {"spec", "metadata.labels", "metadata.annotations", "metadata.finalizers"}) {
    if (field_at(before, path) != field_at(after, path)) return "updated";
  }
  return "unchanged";
}

}  // namespace drover::cli::remote
