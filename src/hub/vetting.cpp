#include "hub/vetting.hpp"

#include <set>

#include <fmt/format.h>

#include "fleet/appset/rollout.hpp"
#include "hub/log.hpp"

namespace drover::hub {
namespace {

using namespace std::chrono_literals;

net::Task<> await_set(Store& store, std::string key) {
  const std::string ns = key.substr(0, key.find('/'));
  const std::string name = key.substr(ns.size() + 1);
  const fleet::HubType& type = fleet::type_of(fleet::HubKind::ApplicationSet);
  const kube::Resource sets{
      {std::string(type.group), std::string(type.kind)}, std::string(type.version), std::string(type.plural)};
  for (net::Backoff backoff(20ms, 5s);; co_await net::pause(backoff.next())) {
    try {
      const Value set = co_await store.client().find(sets.path(ns, name));
      const Value* stored = store.objects().find(type.id, ns, name);
      if (!fleet::is_staged(set) || (stored != nullptr && uid_of(*stored) == uid_of(set) && fleet::is_staged(*stored)))
        co_return;
    } catch (const std::exception& error) {
      log_problem("cannot read ApplicationSet {}: {}", key, error.what());
    }
  }
}

}  // namespace

Vetting::Vetting(Store& store, net::Barrier& generating, std::function<void(const std::string&)> passed)
    : store_(store), generating_(generating), passed_(std::move(passed)) {
  task_.spawn(run());
}

void Vetting::add(const Value& application) {
  const std::string_view set = fleet::owning_set(application);
  if (set.empty()) return;
  waiting_[fleet::key_of(application)] = fmt::format("{}/{}", namespace_of(application), set);
  if (!hold_) hold_ = generating_.hold();
  added_.notify();
}

net::Task<> Vetting::run() {
  for (;;) {
    co_await added_.wait_until([this] { return !waiting_.empty(); });
    const net::Barrier::Hold hold = std::exchange(hold_, nullptr);
    in_hand_ = std::exchange(waiting_, {});
    std::set<std::string> sets;
    for (const auto& [application, set] : in_hand_) sets.insert(set);
    co_await net::for_each(sets, [this](const std::string& set) { return await_set(store_, set); });
    for (const auto& [application, set] : std::exchange(in_hand_, {})) passed_(application);
  }
}

}  // namespace drover::hub
