#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "render/cache.hpp"
#include "render/options.hpp"

namespace drover::render {

/// About how many times the memory of its text a tree of values takes, with the text that its positions lead to.
constexpr size_t value_expansion = 6;

/// The start of a cache key. Files are compared by content, so it names no revision.
std::string stage_key(std::string_view stage, const Context& context, std::string_view path);

/// The objects of one source. Unknown if its `warnings` hold an error.
struct Objects : Cache::Result {
  std::vector<Value> items;
  Digest digest;                                      ///< once measured
  std::map<const void*, std::vector<Value>> earlier;  ///< as in Rendered

  void measure() override;
};
using ObjectsPtr = std::shared_ptr<const Objects>;

/// One of an Application's sources, with its files at hand.
struct Job {
  const RendererOptions& settings;
  Cache& cache;
  Context context;
  Value source;  ///< with `.argocd-source.yaml` merged in
  std::string folder;
  Position asked_at;  ///< where the folder or chart was named
  BuildVariables variables;
  /// The other sources, by the "$name" that their `ref` gives them.
  const std::map<std::string, Context>& references;

  /// A `stage_key` with the tool's options.
  std::string key(std::string_view tool) const;
  /// The result of the stage that makes the objects, from the cache unless the request is traced.
  ObjectsPtr objects(std::string_view key, const std::function<void(Recorder&, Objects&)>& stage) const;
};

/// As `attempt`, but with `past_errors` whatever objects the stage gives are kept.
Outcome<Rendered> attempt_render(Position position, bool past_errors,
                                 const std::function<Rendered(Diagnostics&)>& stage);

// One for each source type. They throw Error.
ObjectsPtr render_directory(const Job& job);
ObjectsPtr render_kustomization(const Job& job);
ObjectsPtr render_chart(const Job& job);
ObjectsPtr render_with_plugin(const Job& job);

/// The name of the plugin whose `discover` pattern takes the job's folder, or "".
std::string discover_plugin(const Job& job);

}  // namespace drover::render
