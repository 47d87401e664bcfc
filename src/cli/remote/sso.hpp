#pragma once

#include <string>

#include "value/value.hpp"

namespace drover::cli::remote {

struct SignOnOptions {
  int port = 8085;
  std::string callback;  ///< where the browser reaches that port, if not at localhost
  bool opens_browser = true;
};

/// Sends the user to the provider that the API's `settings` name, and answers the ID token. Throws Error.
std::string sign_on(const Value& settings, const SignOnOptions& options, bool insecure);

}  // namespace drover::cli::remote
