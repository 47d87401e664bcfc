#include "value/excerpt.hpp"

#include <re2/re2.h>

namespace drover {

void hide_value(Location& location) {
  static const RE2 keyed(R"(((?:\s|- )*[\w./-]+:)(\s+\S.*)?\s*)");
  std::string key;
  std::string value;
  const bool has_key = RE2::FullMatch(location.excerpt, keyed, &key, &value);
  location.excerpt = !has_key ? "" : value.empty() ? key : key + " ***";
}

}  // namespace drover
