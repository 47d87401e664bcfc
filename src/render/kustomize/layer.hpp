#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "render/kustomize/kustomize.hpp"
#include "render/kustomize/resource.hpp"

namespace drover::render::kustomize {

/// Limits on one build. Bases that each name the next one twice reach them fast.
constexpr size_t max_layer_depth = 100;
constexpr size_t max_layers = 50'000;
constexpr size_t max_objects = 500'000;

/// What all the kustomizations of one build share.
struct Build {
  const Options& options;
  Diagnostics& warnings;
  Value overrides;
  Spellings spellings;
  Kinds kinds;
  bool tracks_origins = false;
  size_t layers = 0;
  size_t objects = 0;

  ResourceSet new_set() { return {kinds, options.earlier != nullptr}; }
};

/// A folder in another Git repository.
struct RemoteBase {
  std::string url;
  std::string ref;
  std::string path;
};

/// Empty if the text is not a repository URL in one of the spellings that Kustomize takes.
std::optional<RemoteBase> parse_remote_base(std::string_view text);

/// One kustomization's folder, through which it reads its files.
struct Layer {
  Build& build;
  source::TreeReader& files;
  std::string folder;
  const Layer* parent = nullptr;
  bool remote = false;
  Origin origin;  ///< of the folder
  std::string chart_namespace;
  bool is_component = false;

  /// Whether a `resources` entry names a file rather than a kustomization.
  bool names_file(const Value& path) const;
  /// The kustomization that `path` names. Throws Error if it would close a cycle.
  Layer enter(const Value& path) const;

  /// The file that the string names, within the load restriction.
  SourcePtr read(const Value& path) const;
  /// The same text, with positions that name the file and line but that no message can quote.
  SourcePtr conceal(const SourcePtr& source) const;
  /// YAML in `text`, which is a view into the string. Its positions lead to the file that holds the string.
  SourcePtr embed(const Value& string, std::string_view text) const;
  /// One of Kustomize's own formats.
  Value parse_settings(const SourcePtr& source) const;
  std::vector<Value> parse_documents(const SourcePtr& source) const;
  /// The objects among a file's documents, with Lists unpacked.
  std::vector<Resource> to_resources(std::vector<Value> documents, bool one_document = false) const;
  std::vector<Resource> parse_resources(const SourcePtr& source) const;

  /// Null unless the build tracks origins.
  std::shared_ptr<const Origin> origin_of(std::string_view path, Value configured_by = {}) const;
};

/// Whether an entry that may be a path or YAML text is the text.
bool is_inline(const Value& entry);

}  // namespace drover::render::kustomize
