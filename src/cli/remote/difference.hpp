#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "object/identity.hpp"
#include "value/value.hpp"

namespace drover::cli::remote {

/// An object that a sync would change. Null stands for no object.
struct Difference {
  ObjectId id;
  Value live;
  Value target;
};

/// From the items of the API's managed resources.
std::vector<Difference> differences_in(const Value& resources);
/// The same for other objects than the declared ones. Those without a namespace are in `ns` if their kind has one.
/// The API hides Secrets' values, so a Secret that exists and stays is left out.
std::vector<Difference> differences_from(const Value& resources, const std::vector<Value>& objects,
                                         const std::string& ns);

/// As the `diff` program prints them by default.
std::string normal_diff(std::string_view before, std::string_view after);

}  // namespace drover::cli::remote
