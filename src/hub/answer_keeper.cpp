#include "hub/answer_keeper.hpp"

#include "fleet/appset/servers.hpp"
#include "kube/watch.hpp"
#include "sync/hub_questions.hpp"

namespace drover::hub {

using namespace std::chrono_literals;

struct AnswerKeeper::Subject {
  std::optional<fleet::Answer> answer;
  bool is_due = false;
  net::Signal wake;
  net::Scope task;

  void make_due() {
    is_due = true;
    wake.notify();
  }
  /// False if that is nothing new.
  bool take(fleet::Answer fresh) {
    if (answer && answer->value == fresh.value && answer->diagnostics == fresh.diagnostics) return false;
    answer = std::move(fresh);
    return true;
  }
};

AnswerKeeper::AnswerKeeper(kube::Client& hub, std::function<void()> on_change)
    : hub_(hub), on_change_(std::move(on_change)), turns_(fleet::questions_at_once) {}

AnswerKeeper::~AnswerKeeper() = default;

fleet::Answers AnswerKeeper::answers() const {
  fleet::Answers answers;
  for (const auto& [key, subject] : subjects_) {
    if (subject->answer) answers.emplace(key, *subject->answer);
  }
  return answers;
}

void AnswerKeeper::follow(std::span<const fleet::SettledSet> sets) {
  auto earlier = std::exchange(subjects_, {});
  for (const fleet::SettledSet& set : sets) {
    for (const auto& [key, question] : set.questions) {
      subjects_.insert(earlier.extract(key));
      std::unique_ptr<Subject>& subject = subjects_[key];
      if (subject) continue;
      subject = std::make_unique<Subject>();
      const bool is_on_hub = question.kind == fleet::Question::Kind::HubObjects;
      subject->task.spawn(is_on_hub ? watch(*subject, question) : poll(*subject, question));
    }
  }
}

void AnswerKeeper::refresh(const fleet::SettledSet& set) {
  for (const auto& [key, question] : set.questions) {
    if (const auto found = subjects_.find(key); found != subjects_.end()) found->second->make_due();
  }
}

net::Task<> AnswerKeeper::watch(Subject& subject, fleet::Question question) {
  const sync::HubCollection collection = sync::collection_for(question);
  std::map<std::string, Value> objects;
  const auto changed = [&](Value object) {
    object.edit("metadata").erase("managedFields");
    objects[std::string(name_of(object))] = object;
    subject.make_due();
  };
  const auto removed = [&](const ObjectId& id) {
    objects.erase(id.name);
    subject.make_due();
  };
  kube::Watch watch(hub_, collection.resource, collection.options, {changed, removed, [&] { subject.make_due(); }});
  for (;;) {
    fleet::Answer answer;
    try {
      co_await watch.ready();
      answer.value.emplace();
      for (const auto& [name, object] : objects) answer.value->push_back(object);
    } catch (const std::exception& error) {
      answer.diagnostics = {error_at({}, "cannot watch the hub's {}: {}", collection.resource.plural, error.what())};
    }
    subject.is_due = false;
    if (subject.take(std::move(answer))) on_change_();
    co_await subject.wake.wait_until([&] { return subject.is_due; });
  }
}

net::Task<> AnswerKeeper::poll(Subject& subject, fleet::Question question) {
  fleet::ServerMemory memory;
  for (net::Backoff failures(2s, 5min);;) {
    net::Semaphore::Permit turn = co_await turns_.acquire();
    subject.is_due = false;
    fleet::Answer answer = co_await fleet::ask_server(question, memory);
    turn.reset();

    std::optional<net::Instant> next;
    if (question.interval > 0s) next = net::now() + std::min<std::chrono::seconds>(question.interval, 24h * 365);
    if (answer.value) {
      failures.reset();
    } else {
      next = std::min(next.value_or(net::Instant::max()), net::now() + failures.next());
    }
    if (subject.take(std::move(answer))) on_change_();
    // Asking during a rate limit gets a client banned, so not even a refresh does.
    if (memory.limited_until) co_await net::pause(*memory.limited_until - current_time());
    co_await subject.wake.wait_until([&] { return subject.is_due; }, next);
  }
}

}  // namespace drover::hub
