#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "object/identity.hpp"

namespace drover::importer {

/// "shop_deployment_web.yaml". No two objects share one, also where the file system ignores case.
std::string file_name_of(const ObjectId& id);

/// One file an object, in one flat folder, which an Application can take as its path. If a file exists with other
/// content, it throws Error before writing any, unless `overwrite`.
void write_manifests(const std::filesystem::path& folder, std::span<const Value> manifests, bool overwrite);

}  // namespace drover::importer
