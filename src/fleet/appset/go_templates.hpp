#pragma once

#include <map>
#include <optional>
#include <string>

#include "gotemplate/template.hpp"
#include "value/value.hpp"

namespace drover::fleet::appset {

/// Runs one set's Go templates, parsing each once.
class GoTemplates {
 public:
  /// From `goTemplateOptions`. Throws Error for an unknown one.
  explicit GoTemplates(const Value& options);

  /// Throws Error, also where Go would print "<no value>".
  std::string run(const Value& text, const Value& row);
  /// Empty if the template needs what the row lacks.
  std::optional<std::string> try_run(const Value& text, const Value& row);

 private:
  const gotemplate::Template& parse(const Value& text);

  gotemplate::MissingKey missing_key_ = gotemplate::MissingKey::Invalid;
  /// By position too, since a template reports its errors where it was written.
  std::map<std::pair<uint64_t, std::string>, gotemplate::Template> parsed_;
};

}  // namespace drover::fleet::appset
