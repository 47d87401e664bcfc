#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "fleet/appset/api_client.hpp"

// GitHub, GitLab and Gitea. A request is the generator's entry for its host, with `host`, `api` and `token` filled in.
namespace drover::fleet::appset {

/// Where the host's API is, given the generator's `api`. Throws Error for an address that is not HTTP.
std::string api_base(std::string_view host, const Value& api);

/// Each with number, title, branch, target_branch, head_sha, author and labels.
net::Task<std::vector<Value>> list_pull_requests(ApiClient& api, const Value& request);
/// One for each branch that passes `filters`, with organization, repository, repository_id, url, labels, branch and
/// sha.
net::Task<std::vector<Value>> list_branches(ApiClient& api, const Value& request);

/// Whether the filter's pattern under this key is found in the text, or in one of a list of texts. True without one.
bool passes(const Value& filter, std::string_view key, const Value& text);

}  // namespace drover::fleet::appset
