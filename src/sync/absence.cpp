#include "sync/absence.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "sync/tracking.hpp"

namespace drover::sync {
namespace {

constexpr size_t fewest_worth_a_list = 8;
/// About how many items of a list cost the server as much as one request.
constexpr size_t items_per_request = 10;
/// No longer than a plan may wait for its turn to write anyway.
constexpr std::chrono::seconds survey_lasts{2};
constexpr size_t fewest_worth_a_survey = 32;
constexpr size_t most_surveyed = 2000;

}  // namespace

bool AbsenceCheck::can_list(const kube::Resource& resource) const {
  return resource.collectable && client_.connection().namespaces.empty();
}

/// Empty if there are more than the URL's limit.
net::Task<std::optional<std::set<ObjectId>>> AbsenceCheck::list_few(const kube::Resource& resource, std::string url) {
  const Value page = co_await client_.get(std::move(url), std::string(kube::metadata_only));
  if (!page["metadata"]["continue"].text().empty()) co_return std::nullopt;
  std::set<ObjectId> present;
  for (const Value& item : page["items"].items())
    present.insert({resource.type, std::string(namespace_of(item)), std::string(name_of(item))});
  co_return present;
}

void AbsenceCheck::forget_soon(Kind& kind) {
  kind.forgetting = net::after(survey_lasts, [&kind] {
    // While the questions keep coming, the next one renews the survey.
    kind.asked_lately = kind.asked_lately >= 2 * fewest_worth_a_survey ? fewest_worth_a_survey : 0;
    kind.was_surveyed = false;
    kind.unlabelled.reset();
    if (kind.asked_lately > 0) forget_soon(kind);
  });
}

net::Task<> AbsenceCheck::survey(const kube::Resource& resource, Kind& kind) {
  if (kind.was_surveyed) co_return;
  kind.unlabelled =
      co_await list_few(resource, fmt::format("{}?limit={}&labelSelector={}", resource.path(), most_surveyed,
                                              net::url_escape(fmt::format("!{}", managed_label))));
  kind.was_surveyed = true;
  forget_soon(kind);
}

net::Task<Value> AbsenceCheck::find(kube::Resource resource, ObjectId id, bool is_followed) {
  Kind& kind = kinds_[resource.path()];
  if (is_followed && can_list(resource)) {
    if (kind.asked_lately++ == 0) forget_soon(kind);
    if (kind.asked_lately >= fewest_worth_a_survey && !kind.was_surveyed)
      co_await kind.surveys.run([&] { return survey(resource, kind); });
    if (kind.unlabelled && kind.unlabelled->insert(id).second) co_return Value();
  }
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
  if (answers.size() >= fewest_worth_a_list && can_list(resource)) {
    const std::string& first = answers.begin()->first.ns;
    const std::string collection = resource.path(first == answers.rbegin()->first.ns ? first : "");
    present = co_await list_few(resource, fmt::format("{}?limit={}", collection, answers.size() * items_per_request));
  }
  net::Scope reads;
  for (auto& entry : answers) {
    if (!present || present->contains(entry.first)) reads.spawn(read(resource, entry));
  }
  co_await reads.join();
}

}  // namespace drover::sync
