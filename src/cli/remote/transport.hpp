#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "cli/command.hpp"
#include "cli/remote/logins.hpp"
#include "net/http.hpp"
#include "server/exchange.hpp"

namespace drover::cli::remote {

/// Carries requests to Argo CD's REST API.
class Transport {
 public:
  /// Takes the body of a stream piece by piece, in place of Response::body.
  using Receiver = std::function<void(std::string_view)>;

  virtual ~Transport() = default;
  virtual net::Task<net::Response> send(server::HttpRequest request, Receiver receive) = 0;
};

/// Over the network. A request that gets no answer throws net::NetworkError.
std::unique_ptr<Transport> server_transport(const Login& login);
/// To the API's routes in this process, which work through the hub's kubeconfig.
std::unique_ptr<Transport> hub_transport(const CommonOptions& common);

}  // namespace drover::cli::remote
