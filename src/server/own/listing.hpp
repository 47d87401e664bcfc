#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "value/value.hpp"

namespace drover::server::own {

/// One page of a list, by the `search`, `offset` and `limit` of a call. Only the items on the page are made.
class Listing {
 public:
  static constexpr size_t most_on_a_page = 1000;

  /// Throws a Failure for an offset or a limit that is out of range.
  explicit Listing(const Value& input, size_t usual_limit = 100, size_t highest_limit = most_on_a_page);

  /// Whether one of the texts holds the search, in any case.
  bool finds(std::initializer_list<std::string_view> texts) const;

  /// Counts one more item, and says whether it is on the page.
  bool count();
  template <class Make>
  void add(const Make& make) {
    if (count()) items_.push_back(make());
  }

  /// `rest`, with the page as "items" and the length of the whole list as "total".
  Value finish(Value rest = {}) const;

 private:
  std::string search_;
  size_t offset_;
  size_t limit_;
  size_t total_ = 0;
  Value items_ = Value::list();
};

/// A filter's word, or "" for none. Throws a Failure for any other than these.
std::string_view choice_of(const Value& input, std::string_view field, std::initializer_list<std::string_view> words);

}  // namespace drover::server::own
