#include "kube/watch.hpp"

#include <algorithm>

namespace drover::kube {
namespace {

using namespace std::chrono_literals;

/// Versions of one resource are decimal numbers that only grow.
bool is_before(std::string_view version, std::string_view other) {
  return std::pair(version.size(), version) < std::pair(other.size(), other);
}

/// A server that was restored from a backup has never heard of the version either.
bool cannot_resume(const ApiError& error) {
  for (const Value& cause : error.status["details"]["causes"].items()) {
    if (cause["reason"] == "ResourceVersionTooLarge") return true;
  }
  return error.code == 410;
}

}  // namespace

Watch::Watch(Client& client, Resource resource, ListOptions options, Handlers handlers, std::string version)
    : client_(client),
      resource_(std::move(resource)),
      options_(std::move(options)),
      handlers_(std::move(handlers)),
      version_(std::move(version)) {
  for (const std::string& ns : client_.separate_namespaces(resource_, options_)) {
    ListOptions narrowed = options_;
    narrowed.ns = ns;
    parts_.emplace_back(client_, resource_, narrowed, handlers_);
  }
  if (parts_.empty()) task_.spawn(follow());
}

bool Watch::listed() const {
  return parts_.empty() ? listed_ : std::ranges::all_of(parts_, &Watch::listed);
}

std::exception_ptr Watch::failure() const {
  const auto failed = std::ranges::find_if(parts_, [](const Watch& part) { return part.failure_ != nullptr; });
  return failed == parts_.end() ? failure_ : failed->failure_;
}

net::Task<> Watch::ready() {
  for (Watch& part : parts_) co_await part.ready();
  if (!parts_.empty()) co_return;
  co_await progress_.wait_until([this] { return listed_ || failure_; });
  if (failure_) std::rethrow_exception(failure_);
}

net::Task<> Watch::catch_up(Value written) {
  for (Watch& part : parts_) {
    if (part.options_.ns == namespace_of(written)) co_await part.catch_up(written);
  }
  if (!parts_.empty()) co_return;
  const std::string_view version = written["metadata"]["resourceVersion"].text();
  co_await progress_.wait_until([&] { return failure_ || !is_before(version_, version); }, net::now() + 5s);
}

void Watch::set_failure(const std::exception_ptr& failure) {
  const bool changed = (failure_ == nullptr) != (failure == nullptr);
  failure_ = failure;
  progress_.notify();
  if (changed) handlers_.state_changed();
}

net::Task<> Watch::list() {
  std::set<Name> present;
  const std::string version = co_await client_.list(resource_, options_, [&](Value object) {
    names_.insert(*present.emplace(namespace_of(object), name_of(object)).first);
    handlers_.changed(std::move(object));
  });
  for (const Name& name : std::exchange(names_, present)) {
    if (!present.contains(name)) handlers_.removed({resource_.type, name.first, name.second});
  }
  version_ = version;
  const bool is_repeated = std::exchange(listed_, true);
  set_failure(nullptr);
  if (is_repeated) handlers_.listed_again();
}

void Watch::handle(const Value& event) {
  const Value& object = event["object"];
  Name name(namespace_of(object), name_of(object));
  if (event["type"] == "DELETED") {
    names_.erase(name);
    handlers_.removed({resource_.type, name.first, name.second});
  } else if (event["type"] != "BOOKMARK") {
    names_.insert(std::move(name));
    handlers_.changed(object);
  }
  version_ = object["metadata"]["resourceVersion"].text();
  progress_.notify();
}

net::Task<> Watch::follow() {
  bool had_events = false;
  const auto visit = [&](const Value& event) {
    had_events = true;
    handle(event);
  };
  net::Backoff backoff(100ms, 5s);
  bool suspect = false;
  for (;;) {
    const net::Instant began = net::now();
    try {
      if (version_.empty()) {
        co_await list();
      } else if (suspect) {
        // A quiet watch cannot show that it works, unless it comes to its end.
        co_await client_.watch(resource_, options_, version_, visit, 1s);
        set_failure(nullptr);
      }
      suspect = false;
      // Watches that began together should not all end together.
      co_await client_.watch(resource_, options_, version_, visit,
                             std::chrono::duration_cast<std::chrono::seconds>(net::Backoff(6min, 6min).next()));
    } catch (const ApiError& error) {
      suspect = true;
      if (cannot_resume(error) || error.not_found()) version_.clear();
      if (!cannot_resume(error)) set_failure(std::current_exception());
      // The server is back, or the last list did serve for a while.
      if (cannot_resume(error) && (failure_ || had_events)) backoff.reset();
    } catch (const std::exception&) {
      // One broken watch does not show that the cluster is gone.
      if (std::exchange(suspect, true) || version_.empty()) set_failure(std::current_exception());
    }
    // A busy server drops watches that fall a little behind. Only those that gave nothing call for patience.
    if ((std::exchange(had_events, false) && !suspect) || net::now() - began > 30s) {
      backoff.reset();
    } else {
      co_await net::pause(backoff.next());
    }
  }
}

}  // namespace drover::kube
