#pragma once

#include <string>

#include "hub/controller.hpp"
#include "server/tls.hpp"

namespace drover::server {

struct ServerOptions {
  hub::MirrorOptions mirror;
  hub::ControllerOptions controller;
  std::string listen = "127.0.0.1:8080";  ///< or "none"
  TlsOptions tls;
  bool plaintext = false;
  std::string metrics_listen;  ///< empty for none
  bool read_only = false;      ///< only reports, and writes nothing
};

/// Runs the controller and answers the API, until cancelled. Throws only if it cannot start.
net::Task<> run_server(ServerOptions options);

}  // namespace drover::server
