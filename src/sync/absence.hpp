#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "kube/client.hpp"

namespace drover::sync {

/// Reads objects that most likely do not exist yet. Where many of one kind are asked for together, a single list
/// shows which of them are absent, and spares a request for each.
class AbsenceCheck {
 public:
  explicit AbsenceCheck(kube::Client& client) : client_(client) {}

  /// Null if it does not exist. `is_followed` says that a watch would have shown it if it had drover's label. Then a
  /// list of the others also serves those who ask in the next moments.
  net::Task<Value> find(kube::Resource resource, ObjectId id, bool is_followed = false);

 private:
  using Answers = std::map<ObjectId, Value>;
  struct Kind {
    std::shared_ptr<Answers> next;
    net::Batcher rounds;

    size_t asked_lately = 0;
    bool was_surveyed = false;
    std::optional<std::set<ObjectId>> unlabelled;  ///< with those asked for since, which may have been made by now
    net::Batcher surveys;
    net::Subscription forgetting;
  };

  bool can_list(const kube::Resource& resource) const;
  net::Task<std::optional<std::set<ObjectId>>> list_few(const kube::Resource& resource, std::string url);
  net::Task<> survey(const kube::Resource& resource, Kind& kind);
  static void forget_soon(Kind& kind);
  net::Task<> answer(const kube::Resource& resource, Kind& kind, Answers& answers);
  net::Task<> read(const kube::Resource& resource, Answers::value_type& entry);

  kube::Client& client_;
  std::map<std::string, Kind> kinds_;
};

}  // namespace drover::sync
