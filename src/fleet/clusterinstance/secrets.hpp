#pragma once

#include <optional>

#include "object/identity.hpp"

// A Secret is usually kept in Git as a SealedSecret or an ExternalSecret, and goes when that does.
namespace drover::fleet::site {

/// The Secret that the object is or makes, if any.
std::optional<ObjectId> secret_given_by(const Value& object);

/// Whether that Secret is known to have a user name and a password, as a BMC's has.
bool is_login(const Value& object);

}  // namespace drover::fleet::site
