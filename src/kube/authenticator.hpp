#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/clock.hpp"
#include "kube/connection.hpp"
#include "net/coordination.hpp"

namespace drover::kube {

struct Credentials {
  std::string authorization;  ///< the header's value
  std::string certificate;
  std::string key;
  std::optional<Time> expires;
};

/// Keeps a connection's credentials fresh. Requests that come together share one run of a plugin.
class Authenticator {
 public:
  explicit Authenticator(const Connection& connection) : connection_(connection) {}

  net::Task<std::shared_ptr<const Credentials>> current();
  /// Drops credentials that the server refused. False if there can be no others.
  bool reject(const std::shared_ptr<const Credentials>& refused);

 private:
  bool fresh() const;
  net::Task<> renew();

  const Connection& connection_;
  std::shared_ptr<const Credentials> credentials_;
  net::Batcher renewals_;
};

}  // namespace drover::kube
