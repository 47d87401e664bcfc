#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "base/digest.hpp"
#include "kube/watch.hpp"
#include "sync/health.hpp"

namespace drover::sync {

/// All that is kept of a live object.
struct Observed {
  std::string owner;
  Digest owned;
  Digest content;
  std::optional<Health> health;
  bool terminating = false;
  Digest added;  ///< stands for what others have added to it; all zeros for nothing

  static Observed of(const Value& object, const fleet::Settings& settings = {});
  friend bool operator==(const Observed&, const Observed&) = default;
};

/// Watches a cluster's objects that carry drover's label, of the kinds in use.
class LiveState {
 public:
  explicit LiveState(kube::Client& client) : client_(client) {}

  const fleet::Settings& settings() const { return settings_; }
  /// Where a kind's health check changes, the next `read` or `follow` judges its objects again.
  void use(fleet::Settings settings);

  /// Makes `find` answer for the kind: by following it, or under `lists_once` by one list.
  net::Task<> read(kube::Resource resource);
  bool is_followed(const kube::Resource& resource) const;
  /// Starts to watch the kind, if need be. Throws while the cluster cannot be followed.
  net::Task<> follow(kube::Resource resource);
  /// Null also for an object that has lost the label, so only a GET can show that one is absent.
  const Observed* find(const kube::Resource& resource, const ObjectId& id) const;
  /// Waits until this write has come back through the watch.
  net::Task<> catch_up(kube::Resource resource, Value written);

  /// Notified on every change.
  net::Signal& changes() { return changes_; }

  /// For a command. Watching its own writes come back would cost it, and the server, half as much again.
  bool lists_once = false;

  /// Told of each change, with the application that the object belongs or belonged to.
  std::function<void(const ObjectId&, const std::string& owner)> on_change = [](const auto&, const auto&) {};
  /// Told when the cluster is lost or found again, or changes may have been missed.
  std::function<void()> on_connection_change = [] {};

 private:
  using Name = std::pair<std::string, std::string>;
  struct Kind {
    std::map<Name, Observed> objects;
    std::optional<kube::Watch> watch;
    bool listed = false;  ///< without a watch
    net::Batcher lists;
    std::set<Name> misjudged;  ///< their health is by earlier settings
  };

  net::Task<> list(const kube::Resource& resource, Kind& kind);
  net::Task<> judge_again(const kube::Resource& resource, Kind& kind);
  std::shared_ptr<Kind> start(const kube::Resource& resource);

  kube::Client& client_;
  fleet::Settings settings_;
  net::Signal changes_;
  std::map<std::pair<GroupKind, std::string>, std::shared_ptr<Kind>> kinds_;
};

}  // namespace drover::sync
