#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace drover::review {

/// Encrypts with AES-256-GCM, under a key that scrypt derives from the passphrase and a fresh salt.
/// `context` is not included, but must be the same when it is opened.
std::string seal(std::string_view plain, std::string_view passphrase, std::string_view context);

/// Empty if the passphrase, the context or the bytes are not those that it was sealed with.
std::optional<std::string> unseal(std::string_view sealed, std::string_view passphrase, std::string_view context);

}  // namespace drover::review
