#pragma once

#include <string_view>

namespace drover::schema {

// Each is a YAML document with `types` and `kinds`, in the notation that type.hpp describes.
extern const std::string_view common_definitions;
extern const std::string_view argo_definitions;
extern const std::string_view ocm_definitions;
extern const std::string_view site_definitions;

}  // namespace drover::schema
