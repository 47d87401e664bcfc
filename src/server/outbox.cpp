#include "server/outbox.hpp"

#include "server/failure.hpp"

namespace drover::server {
namespace {

/// How far a stream's client may be behind before its handler waits.
constexpr size_t most_queued = 256 << 10;

}  // namespace

template <class Change>
void Outbox::put(Change change) {
  const auto contents = contents_.lock();
  if (is_abandoned_) return;
  if (contents->empty()) wake_();
  change(*contents);
}

void Outbox::answer(int status, Headers headers, Bytes body) {
  is_answered_ = true;
  put([&](Contents& contents) {
    contents = {
        .status = status, .headers = std::move(headers), .pieces = {body}, .size = body->size(), .is_finished = true};
  });
}

void Outbox::open(Headers headers) {
  put([&](Contents& contents) { contents = {.status = 200, .headers = std::move(headers), .is_stream = true}; });
}

net::Task<> Outbox::send(Bytes piece) {
  while (!is_abandoned_ && contents_.lock()->size > most_queued) co_await room_.wait();
  if (is_abandoned_) throw Failure(Code::Aborted, "the client has left");
  if (piece->empty()) co_return;
  put([&](Contents& contents) {
    contents.size += piece->size();
    contents.pieces.push_back(std::move(piece));
  });
}

void Outbox::finish() {
  if (!is_answered_) put([](Contents& contents) { contents.is_finished = true; });
}

Outbox::Contents Outbox::take() {
  Contents taken = std::exchange(*contents_.lock(), {});
  if (taken.size > most_queued && !taken.is_finished) tell_of_room();
  return taken;
}

void Outbox::abandon() {
  const auto contents = contents_.lock();
  is_abandoned_ = true;
  if (contents->size > most_queued) tell_of_room();
}

void Outbox::tell_of_room() {
  to_loop_([self = shared_from_this()] { self->room_.notify(); });
}

}  // namespace drover::server
