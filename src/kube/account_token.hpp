#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/clock.hpp"

namespace drover::kube {

struct Account {
  std::string ns;
  std::string name = "drover-manager";
};

/// What a ServiceAccount's token says about itself.
struct TokenFacts {
  Account account;
  Time issued;
  std::optional<Time> expires;

  /// Empty for any other kind of token.
  static std::optional<TokenFacts> of(std::string_view token);
  /// At the age of `renew_after`, or halfway through its life if that is sooner.
  Time due(Duration renew_after) const;
};

}  // namespace drover::kube
