#pragma once

#include <list>
#include <map>
#include <memory>
#include <string>

#include "net/loop.hpp"
#include "source/readings.hpp"

namespace drover::hub {

/// Who has read which files of one repository, and of those that its files name. So a commit wakes those whose files
/// it changes, and costs the others nothing.
class Readers {
 public:
  /// Subscriptions may outlive this.
  [[nodiscard]] net::Subscription follow(const source::Reading& reading, net::Callback wake);
  [[nodiscard]] net::Subscription follow_every_change(net::Callback wake);

  /// After a refresh that has found a change. All who are concerned are woken in one turn of the loop, as it ends.
  net::Task<> tell(std::shared_ptr<source::Repositories> repositories);

 private:
  struct Place;
  struct Subscriber;
  using Key = std::pair<source::Address, std::string>;

  std::map<Key, std::weak_ptr<Place>> places_;
  std::shared_ptr<Place> anywhere_;
};

}  // namespace drover::hub
