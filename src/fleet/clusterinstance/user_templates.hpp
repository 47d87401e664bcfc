#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "gotemplate/template.hpp"

namespace drover::fleet::site {

/// What a template can read.
struct TemplateInput {
  Value spec;
  Value node;  ///< null at the cluster's level
  std::string install_overrides;
  std::string release_image;
};

/// Runs the Go templates in users' ConfigMaps, with the SiteConfig operator's data. Each is parsed once.
class UserTemplates {
 public:
  /// The object of one key, or null if it prints nothing. `sources` gets what keeps its positions alive. Throws Error.
  Value render(const Value& config_map, const Entry& entry, const TemplateInput& input,
               std::vector<std::shared_ptr<const void>>& sources, Diagnostics& diagnostics);

 private:
  std::map<std::string, gotemplate::Template> parsed_;
};

}  // namespace drover::fleet::site
