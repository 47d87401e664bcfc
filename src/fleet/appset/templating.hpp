#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "fleet/appset/go_templates.hpp"
#include "value/diagnostic.hpp"
#include "value/value.hpp"

namespace drover::fleet::appset {

/// Puts rows of parameters into one set's templates, in the style that the set chose. A text that is one parameter
/// gets that parameter's position, and the rest keep the template's. Its calls throw Error.
class Templating {
 public:
  Templating(const Value& spec, Diagnostics& warnings);

  bool is_go() const { return go_.has_value(); }

  /// Fills every string and key, and drops the maps' null values, as Argo CD does.
  Value fill(const Value& pattern, const Value& row) { return fill(pattern, row, Place::Application); }
  /// Fills a matrix's second generator. What its own rows may yet fill is left as it is.
  Value fill_generator(const Value& generator, const Value& row) { return fill(generator, row, Place::Generator); }
  Value fill_patch(const Value& text, const Value& row) { return fill(text, row, Place::HelmValues); }

  /// Warns at most once for a position.
  void warn(Position position, std::string_view message);

 private:
  /// Decides what a parameter that the row lacks means.
  enum class Place : uint8_t {
    Application,  ///< an error
    HelmValues,   ///< perhaps text for a later template engine
    Generator,    ///< an error
    Later,        ///< left for a later row
  };

  Place place_below(Place place, std::string_view key) const;
  Value fill(const Value& pattern, const Value& row, Place place);
  Value fill_text(const Value& text, const Value& row, Place place);
  std::string fill_plain(const Value& text, const Value& row, Place place);
  void report_unresolved(std::string_view name, const Value& row, Position position, Place place);

  std::optional<GoTemplates> go_;
  Diagnostics& warnings_;
  std::set<uint64_t> warned_;
};

}  // namespace drover::fleet::appset
