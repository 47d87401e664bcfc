#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "render/job.hpp"
#include "render/live_values.hpp"

// Helm values from Secrets and ConfigMaps of the Application's cluster.
namespace drover::render {

namespace helm {
struct Options;
}

constexpr std::string_view values_from_annotation = "drover.io/values-from";
/// Of what a chart says offline, where it lacks these values. None of that is an error.
constexpr std::string_view unread_values_rule = "values-not-read";

struct ValuesReference {
  LookupQuery object;
  std::string key;
  std::string target_path;  ///< if set, the text is one value, and not a file of them
  std::string chart;        ///< the `chart` or `path` of the one source that it is for, if any
  bool optional = false;

  bool is_for(const Value& source) const;
};

/// Throws Error at the annotation.
std::vector<ValuesReference> values_references(const Value& application);
/// Throws Error for a reference that none of the Application's Helm sources takes.
void require_takers(const Value& application, std::span<const Value> helm_sources);

/// What one source's references lead to.
class ClusterValues {
 public:
  /// Reads them. Throws Error, which quotes nothing of them.
  explicit ClusterValues(const Job& job);

  /// Differs whenever they do. Empty if there are none.
  std::string key() const;

  void add_to(helm::Options& release, bool decoys) const;
  /// As `render_discreetly`. `chart` calls `add_to`.
  std::vector<Value> render(const DrawingRender& chart, Recorder& recorder, Position asked_at,
                            Diagnostics& diagnostics) const;

 private:
  struct Layer {
    Value values;  ///< a string where there is a path
    std::string path;
    bool is_secret = false;
  };

  std::vector<Value> render_offline(const DrawingRender& chart, Recorder& recorder, Diagnostics& diagnostics) const;

  std::vector<Layer> layers_;
  Position position_;
  bool is_offline_ = false;
};

}  // namespace drover::render
