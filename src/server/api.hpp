#pragma once

#include <functional>
#include <memory>

#include "server/route.hpp"

namespace drover::server {

/// Takes each request to its route: decodes it, checks the guard, writes the audit log, and encodes the answer.
class Api {
 public:
  using Identify = std::function<net::Task<access::Caller>(const HttpRequest&)>;

  Api(Routes routes, Identify identify);
  ~Api();

  /// Speaks REST and gRPC-Web. It never throws.
  net::Task<> serve(HttpRequest request, Responder& responder);

  /// Off for a command, whose user reads standard error.
  bool audits = true;

 private:
  struct Table;
  std::unique_ptr<Table> table_;
  Identify identify_;
};

}  // namespace drover::server
