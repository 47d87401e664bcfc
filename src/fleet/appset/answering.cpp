#include "fleet/appset/answering.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "fleet/appset/servers.hpp"
#include "net/coordination.hpp"
#include "object/identity.hpp"
#include "object/secret.hpp"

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

/// A plugin's ConfigMap says where a Secret goes. The files may be anybody's, so theirs can send only their own
/// Secrets.
void require_allowed(const Value& request, std::span<const Value> given,
                     const std::function<const Answer&(const Question&)>& stored) {
  const Value& by = request["allowedBy"];
  if (by.is_null()) return;
  const std::string_view ns = by["namespace"].text();
  const auto holds_token = [&](const Value& secret) {
    return by["secret"] == name_of(secret) && request["token"] == trim(secret_field(secret, by["key"].text()));
  };
  if (std::ranges::any_of(lay_over({}, given, about_hub("v1", "secrets", ns)), holds_token)) return;
  const Answer& configs = stored(about_hub("v1", "configmaps", ns));
  if (!configs.value) throw Error({}, "{}", describe_errors(configs.diagnostics));
  const auto agrees = [&](const Value& config) {
    return by["configMap"] == name_of(config) && config["data"]["baseUrl"] == by["baseUrl"] &&
           config["data"]["token"] == by["reference"];
  };
  if (std::ranges::any_of(*configs.value, agrees)) return;
  throw Error({}, "the hub's Secret {} goes to this plugin only once the hub's ConfigMap {} has this baseUrl and token",
              by["secret"].text(), by["configMap"].text());
}

}  // namespace

void Answering::give(std::vector<Value> objects) {
  given_ = std::move(objects);
  for (const auto& [key, answer] : live_) answers_.erase(key);
}

bool Answering::answer(std::span<const SettledSet> sets) {
  const size_t before = answers_.size();
  const auto stored = [this](const Question& question) -> const Answer& {
    const auto [known, added] = live_.try_emplace(question.key());
    if (added) {
      known->second = attempt({}, [&](Diagnostics&) { return read_hub_ ? read_hub_(question) : std::vector<Value>(); });
    }
    return known->second;
  };
  Questions for_servers;
  for (const SettledSet& set : sets) {
    for (const auto& [key, question] : set.questions) {
      if (answers_.contains(key)) continue;
      if (question.kind == Question::Kind::HubObjects) {
        Answer& answer = answers_[key] = stored(question);
        if (answer.value) answer.value = lay_over(std::move(*answer.value), given_, question);
        continue;
      }
      try {
        require_allowed(question.request, given_, stored);
        for_servers.emplace(key, question);
      } catch (const Error& error) {
        answers_[key].diagnostics = {diagnose(error)};
      }
    }
  }
  if (!for_servers.empty()) net::run(ask_all(for_servers, answers_));
  return answers_.size() > before;
}

}  // namespace drover::fleet
