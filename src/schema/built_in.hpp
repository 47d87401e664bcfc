#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schema/type.hpp"

// Kubernetes' own kinds. All of this is safe on any thread.
namespace drover::schema {

/// That of the API server whose kinds the table describes: 34 for 1.34.
int built_in_minor_version();

/// Null if that server does not serve it.
const Kind* find_built_in(std::string_view api_version, std::string_view kind);

struct KindName {
  std::string_view api_version;
  std::string_view kind;
};
std::vector<KindName> built_in_kinds();

/// The minor version from which Kubernetes no longer serves a kind in this version.
std::optional<int> removed_in(std::string_view api_version, std::string_view kind);

/// The same for a field that the table lacks, by any text that ends in its path.
std::optional<int> field_removed_in(std::string_view path);

/// For a kind with no schema: only its metadata is known.
const Kind& undescribed_kind();

}  // namespace drover::schema
