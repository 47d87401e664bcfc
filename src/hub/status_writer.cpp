#include "hub/status_writer.hpp"

#include "hub/log.hpp"

namespace drover::hub {
namespace {

using namespace std::chrono_literals;

/// The one thing in a status that others write is the wish to end an operation.
Value with_termination(const Value& stored, Value status) {
  if (stored["operationState"]["phase"] == "Terminating" && status["operationState"]["phase"] == "Running")
    status.edit("operationState").set("phase", "Terminating");
  return status;
}

constexpr size_t fewest_in_a_rush = 64;

}  // namespace

std::shared_ptr<void> StatusTurns::expect_news() {
  ++rush_->expected;
  return {rush_.get(), [rush = rush_](void*) {
            if (--rush->expected > 0) return;
            for (net::Signal* waiting : rush->waiting) waiting->notify();
          }};
}

bool StatusTurns::is_rush() const {
  return rush_->expected >= fewest_in_a_rush;
}

net::Task<> StatusTurns::await_lull(net::Instant deadline, net::Signal& wake, std::function<bool()> is_urgent) {
  if (!is_rush()) co_return;
  rush_->waiting.insert(&wake);
  const std::shared_ptr<void> leaving(&wake, [rush = rush_](net::Signal* signal) { rush->waiting.erase(signal); });
  co_await wake.wait_until([&] { return rush_->expected == 0 || is_urgent(); }, deadline);
}

StatusWriter::StatusWriter(Store& store, StatusTurns& turns, std::function<Value()> stored)
    : store_(store), turns_(turns), stored_(std::move(stored)) {}

Value StatusWriter::current() const {
  Value object = stored_();
  if (unsent_ && object.is_map()) object.set("status", with_termination(object["status"], *unsent_));
  return object;
}

void StatusWriter::post(Value status) {
  if (status == current()["status"]) return;
  unsent_ = std::move(status);
  posted_.notify();
  if (!std::exchange(writing_, true)) task_.spawn(keep_writing());
}

/// Anything but that its objects are getting better.
bool StatusWriter::has_news() const {
  if (!unsent_) return false;
  const Value stored = stored_()["status"];
  const auto differs = [&](std::string_view key) { return stored[key] != (*unsent_)[key]; };
  return differs("sync") || differs("operationState") || differs("conditions") ||
         (differs("health") && (*unsent_)["health"]["status"] != "Healthy");
}

void StatusWriter::tell(const Event& event) {
  events_.push_back(event);
  if (events_.size() == 1) task_.spawn(send_events());
}

net::Task<> StatusWriter::send_events() {
  co_await turns_.await_lull(net::now() + 1min, lull_, [] { return false; });
  const net::Semaphore::Permit turn = co_await turns_.take();
  const Value object = stored_();
  for (const Event& event : std::exchange(events_, {})) {
    if (object.is_map()) co_await record_event(store_.client(), event_for(object, event));
  }
}

net::Task<> StatusWriter::write_with(Edit edit, Value status) {
  const net::Semaphore::Permit order = co_await in_order_.acquire();
  co_await write(std::move(edit), std::move(status));
  unsent_.reset();
}

net::Task<> StatusWriter::write(std::optional<Edit> edit, Value status) {
  const Value object = stored_();
  if (object.is_null()) co_return;
  if (!edit) edit.emplace(object);
  if (object["status"]["operationState"]["phase"] == "Running")
    edit->require("/status/operationState/phase", "Running");
  // So that it fails if it is held up until after another replica's.
  if (const Value& last = object["status"]["reconciledAt"]; last.is_string())
    edit->require("/status/reconciledAt", last);
  edit->set("/status", object["status"], with_termination(object["status"], std::move(status)));
  co_await store_.edit(*edit);
}

net::Task<> StatusWriter::keep_writing() {
  for (net::Backoff failures(1s, 30s); unsent_;) {
    try {
      if (!has_news()) co_await turns_.await_lull(net::now() + 10s, posted_, [this] { return has_news(); });
      const std::shared_ptr<void> news = has_news() ? turns_.expect_news() : nullptr;
      const net::Semaphore::Permit turn = co_await turns_.take();
      const net::Semaphore::Permit order = co_await in_order_.acquire();
      const std::optional<Value> status = unsent_;
      if (status) co_await write(std::nullopt, *status);
      if (unsent_ == status) unsent_.reset();
      continue;
    } catch (const std::exception& error) {
      const auto* refusal = dynamic_cast<const kube::ApiError*>(&error);
      if (refusal == nullptr || !refusal->not_found()) {
        log_problem("cannot write the status of {}: {}", to_string(ObjectId::of(stored_())), error.what());
      }
    }
    co_await net::pause(failures.next());
  }
  writing_ = false;
}

}  // namespace drover::hub
