#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "kube/watch.hpp"

namespace drover::access {

constexpr std::string_view main_secret = "argocd-secret";
constexpr std::string_view revocations_secret = "drover-revoked-tokens";

/// The Secrets that logins depend on, kept current by a watch: those two, and the ones labelled as part of Argo CD.
/// Each is seen as a map from its keys to their decoded values.
class Secrets {
 public:
  Secrets(kube::Client& hub, std::string ns, std::function<void()> changed)
      : hub_(hub), ns_(std::move(ns)), changed_(std::move(changed)) {}

  /// Starts the watch, and waits for its first list.
  net::Task<> load();

  /// Null if it does not exist.
  Value get(std::string_view name) const;
  /// What "$KEY" or "$SECRET:KEY" refers to, or nothing if that does not exist. Any other text stands for itself.
  std::optional<std::string> resolve(std::string_view text) const;

  /// Creates the Secret if need be, and calls `change` again after a conflict. It ends once `get` shows the result.
  net::Task<> edit(std::string_view name, std::function<void(Value& fields)> change);

 private:
  kube::Client& hub_;
  std::string ns_;
  std::function<void()> changed_;
  std::map<std::string, Value, std::less<>> secrets_;
  net::Semaphore turn_{1};
  std::optional<kube::Watch> watch_;
};

}  // namespace drover::access
