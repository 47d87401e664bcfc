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

}  // namespace

StatusWriter::StatusWriter(Store& store, net::Semaphore& turns, std::function<Value()> stored)
    : store_(store), turns_(turns), stored_(std::move(stored)) {}

Value StatusWriter::current() const {
  Value object = stored_();
  if (unsent_ && object.is_map()) object.set("status", with_termination(object["status"], *unsent_));
  return object;
}

void StatusWriter::post(Value status) {
  if (status == current()["status"]) return;
  unsent_ = std::move(status);
  if (!std::exchange(writing_, true)) task_.spawn(keep_writing());
}

void StatusWriter::tell(Event event) {
  if (const Value object = stored_(); object.is_map()) task_.spawn(send_event(object, std::move(event)));
}

net::Task<> StatusWriter::send_event(Value object, Event event) {
  const net::Semaphore::Permit turn = co_await turns_.acquire();
  co_await record_event(store_.client(), std::move(object), std::move(event));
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
      const net::Semaphore::Permit turn = co_await turns_.acquire();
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
