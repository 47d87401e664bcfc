#include "render/renderer.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "object/identity.hpp"
#include "render/job.hpp"
#include "render/kustomize/kustomize.hpp"
#include "render/source_address.hpp"
#include "render/values_from.hpp"
#include "source/path.hpp"
#include "source/permitted_tree.hpp"
#include "value/json.hpp"
#include "value/patch.hpp"
#include "value/yaml.hpp"

namespace drover::render {
namespace {

using source::FileKind;

struct Tool {
  std::string_view field;
  std::string_view type;
  ObjectsPtr (*render)(const Job&);
};

constexpr Tool directory_tool{"directory", "Directory", render_directory};
constexpr Tool kustomize_tool{"kustomize", "Kustomize", render_kustomization};
constexpr Tool helm_tool{"helm", "Helm", render_chart};
constexpr Tool plugin_tool{"plugin", "Plugin", render_with_plugin};

/// Argo CD drops options that say nothing, such as `directory: {recurse: false}`, before it looks for a tool.
bool says_nothing(const Value& value) {
  if (value.is_map()) return std::ranges::all_of(value.entries(), says_nothing, &Entry::value);
  return !value.boolean() && !value.is_number() && value.text().empty() && value.empty();
}

bool names_chart(const Value& source) {
  return !source["chart"].text().empty() && !source["repoURL"].text().starts_with("oci://");
}

const Tool& choose_tool(const Job& job, source::TreeReader& files) {
  const Tool* named = nullptr;
  for (const Tool* tool : {&directory_tool, &kustomize_tool, &helm_tool, &plugin_tool}) {
    const Value& options = job.source[tool->field];
    if (tool == &plugin_tool ? options.is_null() : says_nothing(options)) continue;
    if (named != nullptr) {
      throw Error(job.source.position_of(tool->field), "a source cannot have both {} and {}", named->field,
                  tool->field);
    }
    named = tool;
  }
  if (named != nullptr) return *named;
  if (!discover_plugin(job).empty()) return plugin_tool;
  if (kustomize::is_kustomization(files, job.folder)) return kustomize_tool;
  // A badly packed chart must fail as one, where as a plain folder it would give no objects.
  if (names_chart(job.source)) return helm_tool;
  return files.kind(source::child_path(job.folder, "Chart.yaml")) == FileKind::File ? helm_tool : directory_tool;
}

/// Files beside the manifests may change a tool's options, but not where the source is.
void apply_override_files(Job& job, source::TreeReader& files) {
  const std::string& application = job.variables.values.at("ARGOCD_APP_NAME");
  for (const std::string& name : {std::string(".argocd-source.yaml"), ".argocd-source-" + application + ".yaml"}) {
    const std::string path = source::child_path(job.folder, name);
    if (files.kind(path) != FileKind::File) continue;
    Value overrides = parse_yaml(*files.read(path));
    if (overrides.is_null()) continue;
    require_known_options(overrides,
                          {"helm", "kustomize", "directory", "plugin", "repoURL", "path", "targetRevision", "chart"});
    for (const char* fixed : {"repoURL", "path", "targetRevision", "chart"}) overrides.erase(fixed);
    job.source = merge_patch(job.source, overrides);
  }
}

/// The last source that gives an object wins, which is how one source overrides another's.
std::vector<Value> combine(const std::vector<ObjectsPtr>& parts, std::string_view usual_namespace,
                           Diagnostics& warnings) {
  const auto identify = [&](const Value& object) {
    ObjectId id = ObjectId::of(object);
    if (id.ns.empty()) id.ns = usual_namespace;
    return id;
  };
  std::map<ObjectId, std::pair<const Objects*, Position>> last;
  for (const ObjectsPtr& part : parts) {
    for (const Value& object : part->items) last[identify(object)] = {part.get(), object.position()};
  }
  std::vector<Value> objects;
  for (auto part = parts.begin(); part != parts.end(); ++part) {
    if (std::find(part + 1, parts.end(), *part) != parts.end()) continue;
    for (const Value& object : (*part)->items) {
      const auto& [winner, position] = last.at(identify(object));
      if (winner == part->get() || name_of(object).empty()) {
        objects.push_back(object);
      } else {
        warnings.push_back(warning_at("replaced-object", position, "this replaces the {} of an earlier source",
                                      to_string(ObjectId::of(object))));
      }
    }
  }
  return objects;
}

/// Renders one Application.
class Run {
 public:
  Run(source::Repositories& repositories, const RendererOptions& settings, Cache& cache, const Request& request)
      : repositories_(repositories),
        settings_(settings),
        cache_(cache),
        request_(request),
        spec_(request.application["spec"]) {
    const std::string_view ns = namespace_of(request.application);
    name_ = name_of(request.application);
    if (!ns.empty() && ns != settings.hub_namespace) name_ = fmt::format("{}_{}", ns, name_);
  }

  Rendered render(Diagnostics& diagnostics) {
    const std::vector<Value> sources = sources_of(request_.application);
    if (sources.empty()) {
      if (spec_.contains("sourceHydrator"))
        throw Error(spec_.position_of("sourceHydrator"), "sourceHydrator is not supported");
      throw Error(spec_.position(), "this Application has no source");
    }
    std::vector<source::Snapshot> snapshots;
    for (const Value& source : sources) {
      Outcome<source::Snapshot> opened = attempt(source.position(), [&](Diagnostics&) { return open(source); });
      append(diagnostics, opened.diagnostics);
      if (opened.value) snapshots.push_back(std::move(*opened.value));
    }
    if (has_errors(diagnostics)) return {};

    for (size_t i = 0; i < sources.size(); ++i) {
      rendered_.revisions.push_back(snapshots[i].revision);
      const std::string_view field = sources[i].contains("path") ? "path" : "chart";
      // A value that a parent chart printed leads to that chart's values.
      const Position value_at = sources[i][field].position();
      const Position asked_at = story_of(value_at).empty() ? sources[i].position_of(field) : value_at;
      try {
        render_source(sources[i], snapshots[i], asked_at, diagnostics);
      } catch (const std::exception& exception) {
        diagnostics.push_back(diagnose(exception, asked_at));
      }
    }
    if (parts_.empty() && !has_errors(diagnostics)) {
      throw Error(sources[0].position(), "a ref alone gives no objects: one source needs a path or a chart");
    }
    if (!has_errors(diagnostics)) require_takers(request_.application, helm_sources_);
    if (parts_.size() == 1) {
      rendered_.objects = parts_[0]->items;
      rendered_.digest = parts_[0]->digest;
    } else {
      Objects all;
      all.items = combine(parts_, spec_["destination"]["namespace"].text(), diagnostics);
      all.measure();
      rendered_.objects = std::move(all.items);
      rendered_.digest = all.digest;
    }
    rendered_.sources.insert(rendered_.sources.end(), parts_.begin(), parts_.end());
    return std::move(rendered_);
  }

 private:
  Context context_for(const Value& source, const source::Snapshot& snapshot) const {
    const Value& destination = spec_["destination"];
    return {.repositories = &repositories_,
            .request = request_,
            .url = source["repoURL"].string(),
            .tree = snapshot.tree,
            .identity = fmt::format("{}\n{}", name_, destination["namespace"].text())};
  }

  source::Snapshot open(const Value& source) {
    const source::Address address = address_of(source, spec_["project"].text());
    const std::string reference = text_option(source, "ref");
    const bool is_oci = address.url.starts_with("oci://");
    if (address.url.empty()) throw Error(source.position(), "this source has no repoURL");
    if (text_option(source, "path").empty() && address.chart.empty() && reference.empty() && !is_oci) {
      throw Error(source.position(), "this source needs a path, a chart or a ref");
    }
    if (!text_option(source, "chart").empty() && !reference.empty())
      throw Error(source.position_of("ref"), "a chart cannot have a ref");

    source::Snapshot snapshot;
    try {
      snapshot = repositories_.open(address);
      source::Reading reading{.address = address, .snapshot = snapshot};
      if (address.chart.empty() && !is_oci)
        snapshot.tree = source::with_permitted_submodules(snapshot.tree, address.url, request_.permits_repository);
      reading.read_as = snapshot.tree;
      if (request_.readings) request_.readings->add(std::move(reading));
    } catch (const std::exception& exception) {
      const bool about_revision = dynamic_cast<const source::NoSuchRevision*>(&exception) != nullptr;
      const bool has_revision = source.contains("targetRevision");
      throw Error(
          diagnose(exception, source[about_revision && has_revision ? "targetRevision" : "repoURL"].position()));
    }
    if (!reference.empty() && !references_.emplace("$" + reference, context_for(source, snapshot)).second) {
      throw Error(source.position_of("ref"), "two sources have the ref \"{}\"", reference);
    }
    return snapshot;
  }

  BuildVariables variables_for(const Value& source, const std::string& revision) const {
    return {{{"ARGOCD_APP_NAME", name_},
             {"ARGOCD_APP_NAMESPACE", spec_["destination"]["namespace"].string()},
             {"ARGOCD_APP_PROJECT_NAME", spec_["project"].string()},
             {"ARGOCD_APP_REVISION", revision},
             {"ARGOCD_APP_REVISION_SHORT", revision.substr(0, 7)},
             {"ARGOCD_APP_REVISION_SHORT_8", revision.substr(0, 8)},
             {"ARGOCD_APP_SOURCE_REPO_URL", source::without_credentials(source["repoURL"].text())},
             {"ARGOCD_APP_SOURCE_PATH", source["path"].string()},
             {"ARGOCD_APP_SOURCE_TARGET_REVISION", source["targetRevision"].string()}}};
  }

  void render_source(const Value& source, const source::Snapshot& snapshot, Position asked_at,
                     Diagnostics& diagnostics) {
    const std::string_view path = names_chart(source) ? "" : source["path"].text();
    if (path.empty() && !source["ref"].text().empty()) return;

    source::TreeReader files(snapshot.tree);
    Job job{.settings = settings_,
            .cache = cache_,
            .context = context_for(source, snapshot),
            .source = source,
            .folder = files.resolve("", path, asked_at),
            .asked_at = asked_at,
            .variables = variables_for(source, snapshot.revision),
            .references = references_};
    if (const FileKind kind = files.kind(job.folder); kind != FileKind::Folder) {
      throw Error(asked_at, "the path {} {} in {}", path,
                  kind == FileKind::File ? "is a file, not a folder," : "does not exist",
                  source::without_credentials(source["repoURL"].text()));
    }
    apply_override_files(job, files);
    const Tool& tool = choose_tool(job, files);
    if (&tool == &helm_tool) helm_sources_.push_back(source);
    if (rendered_.source_type.empty()) rendered_.source_type = tool.type;
    if (request_.readings) {
      const bool knows_revision = &tool == &plugin_tool || contains(to_json(job.source), "ARGOCD_APP_REVISION");
      request_.readings->note(*snapshot.tree, knows_revision ? "" : job.folder);
      job.context.note(files.footprint());
    }
    // Positions in the override files must lead somewhere while a failure is described.
    rendered_.sources.push_back(std::make_shared<source::Footprint>(std::move(files.footprint())));
    parts_.push_back(tool.render(job));
    append(diagnostics, parts_.back()->warnings);
    rendered_.earlier.insert(parts_.back()->earlier.begin(), parts_.back()->earlier.end());
    rendered_.may_be_random |= parts_.back()->inputs.sharing() == Sharing::SameApplication;
    if (const std::optional<Time> expiry = parts_.back()->inputs.expiry()) {
      rendered_.renewal = std::min(rendered_.renewal.value_or(*expiry), *expiry);
    }
  }

  source::Repositories& repositories_;
  const RendererOptions& settings_;
  Cache& cache_;
  const Request& request_;
  const Value& spec_;
  std::string name_;
  std::map<std::string, Context> references_;
  std::vector<Value> helm_sources_;
  std::vector<ObjectsPtr> parts_;
  Rendered rendered_;
};

}  // namespace

source::Address address_of(const Value& source, std::string_view project) {
  source::Address address{.url = text_option(source, "repoURL"),
                          .revision = text_option(source, "targetRevision"),
                          .chart = text_option(source, "chart"),
                          .tag_prefix = text_option(source, "tagPrefix"),
                          .project = std::string(project),
                          .pass_credentials = source["helm"]["passCredentials"].boolean()};
  // Such a URL names the artifact itself.
  if (address.url.starts_with("oci://")) address.chart.clear();
  return address;
}

std::vector<Value> sources_of(const Value& application) {
  const Value& spec = application["spec"];
  const std::span<const Value> several = spec["sources"].items();
  if (!several.empty()) return {several.begin(), several.end()};
  return spec["source"].is_null() ? std::vector<Value>() : std::vector{spec["source"]};
}

struct Renderer::State {
  source::Repositories& repositories;
  RendererOptions options;
  Cache cache{options.cache_bytes};
};

Renderer::Renderer(source::Repositories& repositories, RendererOptions options)
    : state_(new State{repositories, std::move(options)}) {
  if (state_->options.random_key.empty()) state_->options.random_key = random_bytes(32);
}

Renderer::~Renderer() = default;

Outcome<Rendered> Renderer::render(const Request& request) {
  const auto run = [&](Diagnostics& diagnostics) {
    return Run(state_->repositories, state_->options, state_->cache, request).render(diagnostics);
  };
  Outcome<Rendered> outcome = attempt_render(request.application.position(), state_->options.past_errors, run);
  for (Diagnostic& diagnostic : outcome.diagnostics) {
    if (diagnostic.rule == unread_values_rule) diagnostic.severity = Severity::Warning;
  }
  return outcome;
}

CacheStatistics Renderer::statistics() const {
  return state_->cache.statistics();
}

}  // namespace drover::render
