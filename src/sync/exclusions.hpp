#pragma once

#include <string_view>

#include "sync/desired.hpp"

// The kinds that the settings keep an application away from.
namespace drover::sync {

/// Whether an inventory's key is an Application's. The settings do not bind sites, nor files that go to the hub as they
/// are.
bool is_of_application(std::string_view key);
fleet::Settings settings_for(const Session& session, std::string_view key);

/// Whether objects of the kind are to be neither read, written nor deleted. Throws Error while a broken setting
/// leaves open what may be done with them.
bool is_excluded(const Session& session, std::string_view key, const GroupKind& type);

/// The delivery's objects, but for those of excluded kinds. Unknown while a broken setting concerns one.
Outcome<std::vector<Value>> included_objects(const Session& session, const Delivery& delivery);

constexpr std::string_view excluded_kind_rule = "excluded-kind";
/// A warning for each object that is left out.
Diagnostics describe_exclusions(const Session& session, const Delivery& delivery);

}  // namespace drover::sync
