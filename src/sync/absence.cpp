#include "sync/absence.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

namespace drover::sync {
namespace {

constexpr size_t fewest_worth_a_list = 8;
/// About how many items of a list cost the server as much as one request.
constexpr size_t items_per_request = 10;

}  // namespace

net::Task<Value> AbsenceCheck::find(kube::Resource resource, ObjectId id) {
  Kind& kind = kinds_[resource.path()];
  if (!kind.next) kind.next = std::make_shared<Answers>();
  const std::shared_ptr<Answers> answers = kind.next;
  answers->try_emplace(id);
  co_await kind.rounds.run([&] { return answer(resource, kind, *answers); });
  co_return answers->at(id);
}

net::Task<> AbsenceCheck::read(const kube::Resource& resource, Answers::value_type& entry) {
  entry.second = co_await client_.find(resource.path(entry.first.ns, entry.first.name));
}

net::Task<> AbsenceCheck::answer(const kube::Resource& resource, Kind& kind, Answers& answers) {
  if (kind.next.get() == &answers) kind.next.reset();
  std::optional<std::set<ObjectId>> present;
  if (answers.size() >= fewest_worth_a_list && resource.collectable && client_.connection().namespaces.empty()) {
    const std::string& first = answers.begin()->first.ns;
    const Value page =
        co_await client_.get(fmt::format("{}?limit={}", resource.path(first == answers.rbegin()->first.ns ? first : ""),
                                         answers.size() * items_per_request),
                             std::string(kube::metadata_only));
    if (page["metadata"]["continue"].text().empty()) {
      present.emplace();
      for (const Value& item : page["items"].items()) {
        present->insert({resource.type, std::string(namespace_of(item)), std::string(name_of(item))});
      }
    }
  }
  net::Scope reads;
  for (auto& entry : answers) {
    if (!present || present->contains(entry.first)) reads.spawn(read(resource, entry));
  }
  co_await reads.join();
}

}  // namespace drover::sync
