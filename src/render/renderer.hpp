#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "base/digest.hpp"
#include "source/readings.hpp"
#include "source/repositories.hpp"
#include "value/diagnostic.hpp"
#include "value/value.hpp"

namespace drover::render {

/// The arguments of Helm's `lookup`. Without a name it asks for a list.
struct LookupQuery {
  std::string api_version;
  std::string kind;
  std::string ns;
  std::string name;

  friend auto operator<=>(const LookupQuery&, const LookupQuery&) = default;
};

/// Answers the object or list, or an empty map if there is none. Throws if it cannot tell, or may not.
using Lookup = std::function<Value(const LookupQuery&)>;

struct Capabilities {
  std::string kube_version;
  Value api_versions;  ///< a list of "group/version" and "group/version/Kind"
};

struct Request {
  Value application;  ///< the whole Argo CD Application, with positions
  /// The target cluster's; none offline. The first call costs round trips, so only a render that needs them asks.
  std::function<Capabilities()> capabilities;
  Lookup lookup;  ///< none offline, where nothing is found
  /// Whether the project allows a repository that a chart or kustomization names. None allows all.
  std::function<bool(std::string_view url)> permits_repository;
  Time now = current_time();
  /// A slow render that is shared with no other. Its positions lead through includes and values, and have a story.
  bool traced = false;
  std::shared_ptr<source::Readings> readings;  ///< if given, it is told what the render depends on in repositories
};

struct Rendered {
  std::vector<Value> objects;
  std::vector<std::string> revisions;  ///< one for each source: a commit, a chart version or an OCI digest
  std::string source_type;             ///< Directory, Kustomize, Helm or Plugin: that of the first source with files
  Digest digest;                       ///< of the objects
  std::vector<std::shared_ptr<const void>> sources;  ///< keep these for as long as positions are wanted
  bool may_be_random = false;                        ///< if not, the objects are the same under any `random_key`
  std::optional<Time> renewal;  ///< when to render again, because a chart then renews a certificate
  /// In a traced render, an object as it was before each change that a kustomization made, by its `identity()`.
  std::map<const void*, std::vector<Value>> earlier;
};

/// A command that the operator lets Applications run, in a private copy of the repository.
struct Plugin {
  std::vector<std::string> init;      ///< optional; runs first
  std::vector<std::string> generate;  ///< prints the objects
  /// The plugin also takes sources that name no tool and hold a file which matches this pattern.
  std::string discover;
  Duration timeout = std::chrono::seconds(90);
};

/// Adds the plugins that a file declares as Argo CD's ConfigManagementPlugins. Throws Error.
void read_plugins(const Source& file, std::map<std::string, Plugin>& plugins);

struct RendererOptions {
  /// Secret. With an application's identity it seeds the random values that charts draw.
  /// Without one they last only as long as the Renderer.
  std::string random_key;
  /// Applications in other namespaces are called `namespace_name` in ARGOCD_APP_NAME.
  std::string hub_namespace = "argocd";
  std::map<std::string, Plugin> plugins;
  /// As `--load-restrictor LoadRestrictionsNone`. A kustomization still cannot leave its repository.
  bool kustomize_loads_anywhere = false;
  bool lints = false;  ///< also gives the warnings that take time to find
  /// A folder still gives the objects of its sound files beside the errors of the others. Never for a sync.
  bool past_errors = false;
  size_t cache_bytes = size_t{256} << 20;
};

struct CacheStatistics {
  size_t runs = 0;  ///< stages that ran to a result
  size_t hits = 0;  ///< stages that did not have to
  size_t bytes = 0;
};

/// An Application's `spec.sources`, or else `spec.source` alone.
std::vector<Value> sources_of(const Value& application);

/// Turns Applications' sources into objects, and remembers each result for as long as what it read stays the same.
class Renderer {
 public:
  Renderer(source::Repositories& repositories, RendererOptions options);
  ~Renderer();

  /// Blocks, is safe on any thread, and never throws.
  Outcome<Rendered> render(const Request& request);
  CacheStatistics statistics() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The flags of `helm template` that only a chart takes.
struct ChartFlags {
  std::string release;
  std::string ns;
  std::vector<std::string> value_files;
  std::vector<std::string> set_json;
  std::vector<std::string> set;
  std::vector<std::string> set_string;
  std::vector<std::string> set_file;
  std::vector<std::string> set_literal;
  std::vector<std::string> show_only;
  bool include_crds = false;
  bool no_hooks = false;
  bool skip_tests = false;
  bool skip_schema_validation = false;
  bool is_upgrade = false;

  friend bool operator==(const ChartFlags&, const ChartFlags&) = default;
};

/// Lets one path be rendered twice alike, also with values from a pipe. For use on one thread at a time.
struct PathMemory {
  std::string random_key = random_bytes(32);
  Time now = current_time();
  std::map<std::string, SourcePtr> files;
};

struct PathOptions {
  bool recurse = false;  ///< for a plain folder
  ChartFlags chart;
  std::string kube_version;  ///< this and the next also reach the charts in a kustomization
  std::vector<std::string> api_versions;
  bool kustomize_loads_anywhere = false;
  bool lints = false;        ///< as in RendererOptions
  bool traced = false;       ///< as in Request
  bool past_errors = false;  ///< as in RendererOptions
  std::shared_ptr<PathMemory> memory;
  /// Serves chart dependencies and remote bases. Without it they are errors.
  source::Repositories* repositories = nullptr;
};

/// Renders one file, folder, kustomization or chart of this machine. The answer has no digest. Never throws.
Outcome<Rendered> render_path(const std::filesystem::path& path, const PathOptions& options);
/// The same as YAML. For a chart that is the templates' own text, as `helm template` prints it.
Outcome<std::string> render_path_as_text(const std::filesystem::path& path, const PathOptions& options);

}  // namespace drover::render
