#include "sync/execution.hpp"

#include "sync/refusal.hpp"

namespace drover::sync {
namespace {

using namespace std::chrono_literals;
using State = Applied::State;

net::Task<std::string> pending_deletion(kube::Client& client, const kube::Resource& resource, const Value& live) {
  const Value now = co_await client.find(resource.path_of(live));
  co_return uid_of(now) == uid_of(live) ? to_string(ObjectId::of(live)) + " to be deleted" : "";
}

}  // namespace

void Execution::fail(Diagnostic diagnostic) {
  result.state = State::Failed;
  result.diagnostics.push_back(std::move(diagnostic));
}

void Execution::wait_for(std::string reason) {
  if (result.state == State::Failed) return;
  result.state = State::Waiting;
  result.waiting_for = std::move(reason);
}

net::Task<> Execution::try_step(const Step& step, net::Task<> work) {
  try {
    co_return co_await work;
  } catch (const kube::ApiError& error) {
    fail(explain_refusal(error, step, session.name()));
  } catch (const Error& error) {
    fail(error.diagnostic);
  }
  std::string reason = result.diagnostics.back().message;
  if (!step.is_hook) {
    result.refused[step.id] = std::move(reason);
  } else {
    HookRun::Hook& hook =
        record.run.hooks.try_emplace({step.phase, step.id}, HookRun::Hook{step.id, step.resource.version})
            .first->second;
    hook.state = HookRun::State::Failed;
    hook.message = std::move(reason);
  }
}

net::Task<bool> Execution::await_clear(std::function<std::string()> obstacle) {
  std::string reason;
  const auto is_gone = [&] {
    reason = obstacle();
    if (!reason.empty()) options.on_waiting(reason);
    return reason.empty();
  };
  if (!co_await session.live.changes().wait_until(is_gone, net::now() + options.patience)) wait_for(reason);
  co_return is_clear();
}

net::Task<bool> Execution::poll(Obstacle obstacle) {
  const net::Instant deadline = net::now() + options.patience;
  for (net::Backoff backoff(20ms, 1s);; co_await net::pause(backoff.next())) {
    std::string reason = co_await obstacle();
    if (reason.empty()) co_return true;
    if (net::now() >= deadline) {
      wait_for(std::move(reason));
      co_return false;
    }
    options.on_waiting(reason);
  }
}

net::Task<bool> Execution::await_deletion(kube::Resource resource, Value live) {
  co_return co_await poll([&] { return pending_deletion(session.client, resource, live); });
}

}  // namespace drover::sync
