#pragma once

#include <set>
#include <string>
#include <string_view>

#include "hub/repository_poller.hpp"
#include "kube/client.hpp"

// News of a push reaches every controller through one ConfigMap, at one write however many Applications it concerns.
namespace drover::hub {

constexpr std::string_view pushes_config_map = "drover-pushes";

/// "host/path", the same over HTTPS and SSH.
std::string repository_name(std::string_view url);

class PushAnnouncer {
 public:
  PushAnnouncer(kube::Client& hub, std::string ns) : hub_(hub), ns_(std::move(ns)) {}

  /// Takes what `repository_name` answers.
  net::Task<> announce(std::set<std::string> repositories);

 private:
  net::Task<> write();

  kube::Client& hub_;
  std::string ns_;
  std::set<std::string> unwritten_;
  net::Batcher writes_;
};

/// Asks the repositories that a change to that ConfigMap announces.
void refresh_pushed(RepositoryPoller& poller, const Value& before, const Value& after);

}  // namespace drover::hub
