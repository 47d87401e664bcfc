#pragma once

#include <string_view>

#include "schema/type.hpp"

namespace drover::schema {

/// One of Kubernetes' rules for names, such as "dns-label". Null if there is none by that name.
TextRulePtr text_rule(std::string_view name);

}  // namespace drover::schema
