#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/guarded.hpp"
#include "render/helm/helm.hpp"
#include "render/helm/metadata.hpp"
#include "render/helm/schema.hpp"

namespace drover::render::helm {

struct Plan;

/// A chart's values. Coalescing wants them both ways on every render.
struct Defaults {
  explicit Defaults(Value values = Value::map());

  Value with_nulls;
  Value without_nulls;
};

struct ChartFile {
  std::string name;  ///< from the chart's folder
  SourcePtr source;

  /// Without a byte order mark.
  std::string_view text() const;
};

struct TemplateFile {
  std::string name;
  /// A fault counts only if the chart is enabled.
  Outcome<gotemplate::Template> parsed;
};

/// Made on first use, by whichever thread comes first.
template <class T>
class Lazy {
 public:
  template <class Make>
  const T& get(Make make) const {
    const auto value = value_.lock();
    if (!*value) value->emplace(make());
    return **value;
  }

 private:
  mutable Guarded<std::optional<T>> value_;
};

/// The end of a large document, from its `spec` or `data` on.
struct ParsedTail {
  SourcePtr source;
  Value fields;
};

struct Chart {
  Metadata metadata;
  Defaults defaults;
  Diagnostics repeated_keys;  ///< in its values.yaml
  std::vector<TemplateFile> templates;
  std::vector<ChartFile> files;  ///< for `.Files`, sorted by name
  std::vector<ChartPtr> subcharts;
  SourcePtr schema_file;
  std::vector<SourcePtr> sources;  ///< those that positions lead to
  size_t bytes = 0;

  Lazy<Schema> schema;
  Lazy<std::vector<Manifest>> crds;
  /// By which subcharts are enabled.
  mutable Guarded<std::map<std::string, std::shared_ptr<const Plan>>> plans;
  /// From the last render, by template and document. A CRD in a template is mostly the same for every release.
  mutable Guarded<std::map<std::pair<std::string, size_t>, ParsedTail>> tails;
};

}  // namespace drover::render::helm
