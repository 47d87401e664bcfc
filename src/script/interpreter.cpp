#include "script/interpreter.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

namespace drover::script {
namespace {

using namespace std::chrono_literals;

void limit_time(Duration time) {
  const itimerval timer{.it_value = {.tv_sec = time / 1s, .tv_usec = time % 1s / 1us}};
  setitimer(ITIMER_VIRTUAL, &timer, nullptr);
}

void serve(const Language& language, Channel parent) {
  constexpr unsigned stuck_after = 20;  // seconds, for a wait that takes no processor time
  alarm(stuck_after);
  language.load();
  alarm(0);
  // UndefinedBehaviorSanitizer opens a pipe to check a virtual call.
#if !__has_feature(undefined_behavior_sanitizer)
  const rlimit none{0, 0};
  setrlimit(RLIMIT_NOFILE, &none);
#endif
  while (const std::optional<Message> request = parent.receive()) {
    Message answer{"done"};
    alarm(stuck_after);
    try {
      answer[1] = language.evaluate((*request)[1], (*request)[2], [&] { limit_time(language.time); });
    } catch (const Fault& fault) {
      answer = {"failed", fault.what()};
    }
    limit_time({});
    alarm(0);
    parent.send(answer);
  }
}

}  // namespace

void Interpreter::compile(const std::string& program) {
  constexpr size_t most_remembered = 1000;
  const std::scoped_lock lock(mutex_);
  if (compiled_.contains(program)) return;
  ask(program, "");
  if (compiled_.size() == most_remembered) compiled_.clear();
  compiled_.insert(program);
}

std::string Interpreter::run(const std::string& program, const std::string& input) {
  const std::scoped_lock lock(mutex_);
  return ask(program, input);
}

std::string Interpreter::ask(const std::string& program, const std::string& input) {
  constexpr int most_overruns = 3;
  const auto now = std::chrono::steady_clock::now();
  std::erase_if(overruns_, [&](const auto& entry) { return now - entry.second.first > 1min; });
  if (const auto known = overruns_.find(program); known != overruns_.end() && known->second.count >= most_overruns) {
    throw Fault(known->second.message);
  }

  if (!child_) child_.emplace(language_.memory, [this](Channel parent) { serve(language_, parent); });
  child_->channel().send({"evaluate", program, input});
  if (std::optional<Message> answer = child_->channel().receive()) {
    if ((*answer)[0] == "failed") throw Fault((*answer)[1]);
    return std::move((*answer)[1]);
  }
  Overruns& overruns = overruns_.try_emplace(program, Overruns{.first = now}).first->second;
  ++overruns.count;
  overruns.message = child_->ran_out_of_time()
                         ? fmt::format("it ran for more than {} ms", language_.time.count())
                         : fmt::format("it crashed, or needs more than {} MiB", language_.memory >> 20);
  child_.reset();
  throw Fault(overruns.message);
}

}  // namespace drover::script
