#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "source/tree_reader.hpp"
#include "value/diagnostic.hpp"
#include "value/value.hpp"

namespace drover::render::kustomize {

/// Which files a kustomization may read. Bases may lie anywhere in the tree, and nothing ever lies outside it.
enum class LoadRestriction : uint8_t {
  RootOnly,  ///< those in or below its own folder
  None,
};

/// One `helmCharts` entry, as the `helm template` run that it stands for.
struct HelmChart {
  Position asked_at;
  /// The chart's folder. Without one, `name` at `version` is to be fetched from `repository`.
  std::optional<std::string> folder;
  std::string name;
  std::string version;
  std::string repository;  ///< an HTTP repository, or `oci://` and a path that `name` is added to
  bool devel = false;

  std::string release;  ///< empty for Helm's default
  std::string name_template;
  std::string ns;
  /// The content of each `-f` file, first to last, given the chart's own values.yaml. Valid during the call only.
  std::function<std::vector<Value>(const Value& chart_values)> values;
  std::string kube_version;
  std::vector<std::string> api_versions;
  bool include_crds = false;
  bool skip_hooks = false;
  bool skip_tests = false;
};

struct Options {
  /// Where the folder was named, for errors that have no better place.
  Position asked_at;
  /// An Application's `spec.source.kustomize`, applied to the top kustomization as Argo CD's `kustomize edit` would.
  Value overrides;
  /// Expands Argo CD's build variables in those overrides that take them. When empty, text stays as it is.
  std::function<std::string(std::string_view text)> substitute;
  LoadRestriction load_restriction = LoadRestriction::RootOnly;
  /// Opens a remote Git base; `ref` is empty for HEAD. The reader must outlive the build, and keeps its sources.
  /// When empty, a remote base is an error.
  std::function<source::TreeReader&(const source::TreeReader& named_in, const std::string& url, const std::string& ref)>
      open_remote;
  /// Fetches a file that is named by an HTTP URL. When empty, such a file is an error.
  std::function<SourcePtr(const std::string& url)> download;
  /// The YAML that a chart prints, which the caller keeps. Its `folder` lies in `files`. When empty, charts are errors.
  std::function<std::vector<SourcePtr>(source::TreeReader& files, const HelmChart& chart)> render_chart;
  /// Receives each object as it was before each change, by the `identity()` of the final one.
  std::map<const void*, std::vector<Value>>* earlier = nullptr;
};

/// The objects that `kustomize build` prints, in its order. Throws Error.
std::vector<Value> build(source::TreeReader& files, const std::string& folder, const Options& options,
                         Diagnostics& warnings);

bool is_kustomization(source::TreeReader& files, const std::string& folder);

}  // namespace drover::render::kustomize
