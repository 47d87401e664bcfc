#pragma once

#include <set>
#include <string>
#include <string_view>

#include "hub/repository_poller.hpp"

// Each replica polls on its own, so one may know a commit that another does not. They name the repositories that the
// other should ask, by marks that give away no URL.
namespace drover::hub {

using Marks = std::set<std::string>;

std::string mark_of(std::string_view url);
void add_marks(Marks& marks, const Followed& repositories);

/// Refreshes those in the list of marks that are in use here.
net::Task<> refresh_marked(RepositoryPoller& poller, const Value& marks);

}  // namespace drover::hub
