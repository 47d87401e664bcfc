#include "hub/repository_marks.hpp"

#include "base/digest.hpp"
#include "source/url.hpp"

namespace drover::hub {

std::string mark_of(std::string_view url) {
  // Two that collide only cost a refresh.
  return Digest::of(source::normalize_url(url)).hex().substr(0, 8);
}

void add_marks(Marks& marks, const Followed& repositories) {
  for (const auto& repository : repositories) marks.insert(mark_of(repository->url()));
}

net::Task<> refresh_marked(RepositoryPoller& poller, const Value& marks) {
  Marks wanted;
  for (const Value& mark : marks.items()) wanted.insert(mark.string());
  Followed repositories = poller.in_use();
  std::erase_if(repositories, [&](const auto& repository) { return !wanted.contains(mark_of(repository->url())); });
  return refresh_all(std::move(repositories));
}

}  // namespace drover::hub
