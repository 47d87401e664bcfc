#pragma once

#include <string_view>

#include "source/repositories.hpp"
#include "value/value.hpp"

namespace drover::render {

/// Where one of an Application's sources is. Throws Error for a field that is not text.
source::Address address_of(const Value& source, std::string_view project);

}  // namespace drover::render
