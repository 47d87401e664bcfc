#pragma once

#include <string>

#include "kube/client.hpp"
#include "net/certificate.hpp"

namespace drover::server {

struct TlsOptions {
  std::string certificate_file;
  std::string key_file;
};

/// The files, or else the first Secret that has one: argocd-server-tls, argocd-secret, drover-server-tls.
/// It makes the last, and makes it anew a month before it expires.
net::Task<net::KeyPair> find_certificate(const TlsOptions& options, kube::Client& hub, std::string hub_namespace);

}  // namespace drover::server
