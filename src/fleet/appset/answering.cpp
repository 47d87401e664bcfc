#include "fleet/appset/answering.hpp"

#include "fleet/appset/servers.hpp"
#include "net/coordination.hpp"

namespace drover::fleet {
namespace {

net::Task<> ask(const Question& question, net::Semaphore& turns, Answer& answer) {
  const net::Semaphore::Permit turn = co_await turns.acquire();
  ServerMemory memory;
  answer = co_await ask_server(question, memory);
}

net::Task<> ask_all(const Questions& questions, Answers& answers) {
  net::Semaphore turns(questions_at_once);
  co_await net::for_each(questions, [&](const auto& entry) { return ask(entry.second, turns, answers[entry.first]); });
}

}  // namespace

void Answering::give(std::vector<Value> objects) {
  given_ = std::move(objects);
  for (const auto& [key, answer] : live_) answers_.erase(key);
}

bool Answering::answer(std::span<const SettledSet> sets) {
  const size_t before = answers_.size();
  Questions for_servers;
  for (const SettledSet& set : sets) {
    for (const auto& [key, question] : set.questions) {
      if (answers_.contains(key)) continue;
      if (question.kind != Question::Kind::HubObjects) {
        for_servers.emplace(key, question);
        continue;
      }
      if (!live_.contains(key)) {
        live_[key] = attempt({}, [&](Diagnostics&) { return read_hub_ ? read_hub_(question) : std::vector<Value>(); });
      }
      Answer& answer = answers_[key] = live_[key];
      if (answer.value) answer.value = lay_over(std::move(*answer.value), given_, question);
    }
  }
  if (!for_servers.empty()) net::run(ask_all(for_servers, answers_));
  return answers_.size() > before;
}

}  // namespace drover::fleet
