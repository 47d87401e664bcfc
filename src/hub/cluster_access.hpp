#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "kube/account_token.hpp"
#include "kube/client.hpp"

// The ServiceAccount through which drover manages a cluster, and its tokens.
namespace drover::hub {

/// On a cluster Secret: the age, such as "720h", at which its token is replaced.
constexpr std::string_view renewal_annotation = "drover.io/renew-token-after";

using kube::Account;
using kube::TokenFacts;

/// Creates the account, with all rights in the cluster or else in `namespaces`, and takes away those it had elsewhere.
net::Task<> grant_access(kube::Client& admin, Account account, std::vector<std::string> namespaces);
/// Deletes the account and its rights, which ends its tokens. False if it is not one that `grant_access` made.
net::Task<bool> revoke_access(kube::Client& admin, Account account);

/// It lasts three times as long as `renew_after`, so that a cluster may be away for a while, unless the cluster caps
/// it.
net::Task<std::string> request_token(kube::Client& client, Account account, Duration renew_after);

}  // namespace drover::hub
