#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gotemplate/template.hpp"
#include "render/helm/values.hpp"
#include "source/tree_reader.hpp"
#include "value/diagnostic.hpp"
#include "value/value.hpp"

// What `helm template` of Helm 4.2.0 does. See values.hpp for `-f` and `--set`.
namespace drover::render::helm {

/// A dependency that is neither under `charts/` nor at a `file://` path.
struct ChartReference {
  std::string repository;
  std::string name;
  std::string version;  ///< from Chart.lock, or else the range in Chart.yaml
};

/// Answers a tree with the chart at its root or in its only folder. What it throws is put at the dependency's line.
using FetchChart = std::function<source::FileTreePtr(const ChartReference&)>;

/// A chart and its dependencies, with the templates parsed. Safe on any thread.
struct Chart;
using ChartPtr = std::shared_ptr<const Chart>;

/// `path` is a chart's folder, a folder that holds only that, or a .tgz. Throws Error.
ChartPtr load_chart(source::TreeReader& reader, std::string_view path, const FetchChart& fetch = {},
                    Position asked_at = {});

/// About how much memory it holds.
size_t bytes_held(const Chart& chart);

/// Answers the object, a List if there is no name, or an empty map. Throws to fail the render.
using Lookup = std::function<Value(std::string_view api_version, std::string_view kind, std::string_view ns,
                                   std::string_view name)>;

/// Where a release's values came from, for a traced render.
struct Provenance {
  std::vector<Value> layers;  ///< what was merged into `Options::values`, the weakest first
  std::vector<Value> unused;  ///< values files nearby that were not
  std::string reader;         ///< who chose the files, such as `Application "shop"`
};

struct Options {
  std::string release = "release-name";
  std::string ns = "default";
  Value values = Value::map();  ///< over the chart's own
  std::string kube_version;     ///< empty for Helm's default
  Value api_versions;           ///< a list of strings, added to Helm's own
  bool include_crds = false;
  bool skip_hooks = false;
  bool skip_tests = false;
  bool skip_schema = false;
  bool is_upgrade = false;
  Lookup lookup;  ///< without it, nothing is found
  Time now{};
  std::string seed;                             ///< secret; random values and keys are a function of it
  const gotemplate::KeptDraws* kept = nullptr;  ///< see gotemplate::Options
  bool lints = false;                           ///< also looks for misspelt values
  /// With it, positions lead through includes and values, and have a story.
  std::optional<Provenance> provenance;

  /// Merges the layer over `values`.
  void add_values(const Value& layer);
  /// Applies one flag's text to `values`; see `apply_set`.
  void set_values(SetFlag flag, std::string_view text, Position written_at = {}, const ReadFile& read = {});
};

/// Which options a render read. It would be the same under any change to the others.
struct Used : gotemplate::Used {
  bool release = false;       ///< `release`, `ns` and `is_upgrade`
  bool capabilities = false;  ///< `kube_version` and `api_versions`
  bool lookup = false;
};

/// One piece of a template's output, or a file of `crds/`.
struct Manifest {
  std::string path;              ///< such as "shop/charts/db/templates/service.yaml"
  SourcePtr source;              ///< its text, with positions that lead back to the template
  std::vector<Value> documents;  ///< without the empty ones
  bool is_hook = false;
};

struct Release {
  std::vector<Manifest> manifests;  ///< CRDs, then Helm's install order, then hooks
  Used used;
  ChartPtr chart;  ///< positions last as long as this and the manifests' sources do

  /// Throws Error for a document that is not a Kubernetes object.
  std::vector<Value> objects() const;
  /// As `helm template` prints it.
  std::string text() const;
};

/// Throws Error. Adds warnings, and where the values break the schema in several places, all errors but the last.
Release render_chart(const ChartPtr& chart, const Options& options, Diagnostics& diagnostics);

// Limits, beside those of templates and archives.
constexpr size_t max_chart_bytes = size_t{128} << 20;
constexpr size_t max_chart_files = 100'000;
constexpr size_t max_chart_depth = 64;  ///< of folders and subcharts
constexpr size_t max_subcharts = 2000;
constexpr size_t max_documents = 100'000;
constexpr size_t max_output_bytes = size_t{256} << 20;

}  // namespace drover::render::helm
