#include "server/own/listing.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "server/failure.hpp"

namespace drover::server::own {

Listing::Listing(const Value& input, size_t usual_limit, size_t highest_limit)
    : search_(to_lower(trim(input["search"].text()))),
      offset_(input["offset"].integer()),
      limit_(input["limit"].integer() == 0 ? usual_limit : input["limit"].integer()) {
  if (input["offset"].integer() < 0) throw Failure(Code::InvalidArgument, "offset cannot be negative");
  if (limit_ > highest_limit) throw Failure(Code::InvalidArgument, "limit must be from 1 to {}", highest_limit);
}

bool Listing::finds(std::initializer_list<std::string_view> texts) const {
  return search_.empty() ||
         std::ranges::any_of(texts, [&](std::string_view text) { return contains(to_lower(text), search_); });
}

bool Listing::count() {
  const size_t place = total_++;
  return place >= offset_ && place - offset_ < limit_;
}

Value Listing::finish(Value rest) const {
  rest.set("items", items_);
  rest.set("total", total_);
  return rest;
}

std::string_view choice_of(const Value& input, std::string_view field, std::initializer_list<std::string_view> words) {
  const std::string_view word = input[field].text();
  if (word.empty() || std::ranges::count(words, word) > 0) return word;
  throw Failure(Code::InvalidArgument, "{} must be one of {}", field, fmt::join(words, ", "));
}

}  // namespace drover::server::own
