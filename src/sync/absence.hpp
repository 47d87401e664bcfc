#pragma once

#include <map>
#include <memory>
#include <string>

#include "kube/client.hpp"

namespace drover::sync {

/// Reads objects that most likely do not exist yet. Where many of one kind are asked for together, a single list
/// shows which of them are absent, and spares a request for each.
class AbsenceCheck {
 public:
  explicit AbsenceCheck(kube::Client& client) : client_(client) {}

  /// Null if it does not exist.
  net::Task<Value> find(kube::Resource resource, ObjectId id);

 private:
  using Answers = std::map<ObjectId, Value>;
  struct Kind {
    std::shared_ptr<Answers> next;
    net::Batcher rounds;
  };

  net::Task<> answer(const kube::Resource& resource, Kind& kind, Answers& answers);
  net::Task<> read(const kube::Resource& resource, Answers::value_type& entry);

  kube::Client& client_;
  std::map<std::string, Kind> kinds_;
};

}  // namespace drover::sync
