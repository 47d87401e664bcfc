#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <list>
#include <set>
#include <string>
#include <utility>

#include "kube/client.hpp"

namespace drover::kube {

/// Follows a collection for as long as it lives: it lists, watches, resumes after a break, and lists again when the
/// server has forgotten the version to resume from. What went in the meantime is reported as removed.
class Watch {
 public:
  struct Handlers {
    std::function<void(Value object)> changed;
    std::function<void(const ObjectId& id)> removed;
    /// The watch has fallen behind its cluster, or has caught up again.
    std::function<void()> state_changed = [] {};
    /// After any list but the first. A change that was undone since the last event has shown nowhere.
    std::function<void()> listed_again = [] {};
  };

  /// `version` resumes from an earlier list.
  Watch(Client& client, Resource resource, ListOptions options, Handlers handlers, std::string version = {});

  /// Waits for the first list. Throws the cause while the watch cannot keep up.
  net::Task<> ready();
  /// Waits, for a few seconds at most, until the handlers have seen this write's answer.
  net::Task<> catch_up(Value written);

  bool listed() const;
  std::exception_ptr failure() const;

 private:
  using Name = std::pair<std::string, std::string>;

  net::Task<> follow();
  net::Task<> list();
  void handle(const Value& event);
  void set_failure(const std::exception_ptr& failure);

  Client& client_;
  Resource resource_;
  ListOptions options_;
  Handlers handlers_;
  std::set<Name> names_;
  std::string version_;
  bool listed_ = false;
  std::exception_ptr failure_;
  net::Signal progress_;
  net::Scope task_;
  std::list<Watch> parts_;  ///< one for each namespace, which then do all the work, on a connection limited to those
};

}  // namespace drover::kube
