#include "hub/settlement.hpp"

#include <algorithm>
#include <charconv>

namespace drover::hub {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view question_topic = "question";
constexpr std::string_view answers_topic = "answers";

int64_t resource_version(const Value& object) {
  const std::string_view text = object["metadata"]["resourceVersion"].text();
  int64_t version = 0;
  std::from_chars(text.data(), text.data() + text.size(), version);
  return version;
}

}  // namespace

Settlement::Settlement(Replicas& replicas, const Store& store, RepositoryPoller& poller, net::Barrier& generating,
                       OwedApplications& owed, std::function<Marks()> formative)
    : replicas_(replicas),
      store_(store),
      poller_(poller),
      generating_(generating),
      owed_(owed),
      formative_(std::move(formative)),
      on_news_(replicas.news.add([this] {
        news_.notify();
        take_questions();
      })) {
  tasks_.spawn(keep_asking());
}

void Settlement::notice(const Value& before, const Value& after) {
  const int64_t version = resource_version(after);
  if (version > newest_) newest_ = newest_standing_ = version;
  if (after.is_null() && resource_version(before) == newest_standing_) newest_standing_ = 0;
}

/// A follower that has listed since would never see the version of an Application that has gone.
int64_t Settlement::newest_version() {
  if (newest_standing_ != 0) return newest_standing_;
  for (const Value& application : store_.objects().all(fleet::HubKind::Application))
    newest_standing_ = std::max(newest_standing_, resource_version(application));
  return newest_standing_;
}

net::Task<bool> Settlement::await_leader(const Followed& repositories) {
  if (replicas_.leads()) co_return false;
  add_marks(unasked_, repositories);
  co_await asking_.ask_and_wait();
  co_return true;
}

net::Task<> Settlement::keep_asking() {
  for (;;) {
    co_await asking_.await_request();
    asking_.begin();
    const Value repositories = to_list(std::exchange(unasked_, {}));
    for (bool is_settled = false; !is_settled;) is_settled = co_await ask(repositories);
    asking_.end();
  }
}

/// False if it must ask again.
net::Task<bool> Settlement::ask(Value repositories) {
  const int64_t number = ++questions_;
  replicas_.say(question_topic, Value::map({{"number", number}, {"repositories", std::move(repositories)}}));
  Value answer;
  co_await news_.wait_until([&] {
    for (const auto& [leader, answers] : replicas_.heard(answers_topic)) {
      if (answers[replicas_.uid()]["number"] == number) answer = answers[replicas_.uid()];
    }
    return answer.is_map() || replicas_.leads();
  });
  // A new leader's own barrier is closed until it has settled.
  if (replicas_.leads()) co_return true;
  for (const net::Instant deadline = net::now() + 10s; newest_ < answer["version"].integer();) {
    if (net::now() > deadline) co_return false;
    co_await net::pause(10ms);
  }
  co_await net::first_of(refresh_marked(poller_, answer["repositories"]), net::pause(patience_for_claims));
  leaders_debts_ = owed_.note_summary(replicas_.leads() ? Value() : answer["owed"]);
  co_return true;
}

void Settlement::take_questions() {
  if (!replicas_.leads()) return;
  leaders_debts_.clear();
  const std::map<std::string, Value> questions = replicas_.heard(question_topic);
  std::erase_if(taken_, [&](const auto& entry) { return !questions.contains(entry.first); });
  for (const auto& [asker, question] : questions) {
    const int64_t number = question["number"].integer();
    if (std::exchange(taken_[asker], number) != number) tasks_.spawn(answer(asker, question));
  }
}

net::Task<> Settlement::answer(std::string asker, Value question) {
  const net::Instant deadline = net::now() + patience_for_claims;
  co_await net::first_of(refresh_marked(poller_, question["repositories"]), net::pause(patience_for_claims));
  while (!store_.is_current()) co_await net::pause(1s);
  co_await generating_.changes().wait_until([this] { return generating_.is_open(); }, deadline);

  const Value earlier = std::exchange(answers_, {});
  for (const Entry& entry : earlier.entries()) {
    if (taken_.contains(entry.key.string())) answers_.set(entry);
  }
  answers_.set(asker, Value::map({{"number", question["number"]},
                                  {"repositories", to_list(formative_())},
                                  {"owed", owed_.summary()},
                                  {"version", newest_version()}}));
  replicas_.say(answers_topic, answers_);
}

}  // namespace drover::hub
