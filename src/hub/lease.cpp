#include "hub/lease.hpp"

#include <algorithm>
#include <array>
#include <ctime>
#include <fstream>
#include <future>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include "hub/log.hpp"
#include "kube/lease.hpp"

namespace drover::hub {
namespace {

using namespace std::chrono_literals;

constexpr int renewals_per_lease = 5;
/// A controller that hangs for this long gives its clusters to the others.
constexpr auto longest_stall = 5min;

Duration read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::floor<Duration>(std::chrono::nanoseconds(time.tv_nsec));
}

/// A copy of the file on another machine, or a lock that a network file system keeps to itself, proves nothing.
std::string signature_of(std::string_view holder) {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  return boot.empty() ? "" : fmt::format("{} {}\n", boot, holder);
}

Descriptor lock(const std::filesystem::path& file, int flags) {
  Descriptor opened(open(file.c_str(), flags | O_RDWR | O_CLOEXEC, 0600));
  return opened && flock(opened.get(), LOCK_EX | LOCK_NB) == 0 ? std::move(opened) : Descriptor();
}

}  // namespace

Moment Moment::now() {
  return {read_clock(CLOCK_BOOTTIME), read_clock(CLOCK_REALTIME)};
}

Duration time_left(Moment renewed, Moment now, Duration lease) {
  return std::max(0ms, lease * 2 / 3 - std::max(now.since_boot - renewed.since_boot, now.wall - renewed.wall));
}

bool Term::is_over() {
  const std::scoped_lock guard(mutex_);
  return is_over_ = is_over_ || time_left(renewed_, Moment::now(), lease_) == 0ms;
}

void Term::extend(Moment sent) {
  if (is_over()) return;
  const std::scoped_lock guard(mutex_);
  renewed_ = sent;
}

void Term::end() {
  const std::scoped_lock guard(mutex_);
  is_over_ = true;
}

void Term::attend() {
  const std::scoped_lock guard(mutex_);
  attended_ = net::now();
}

bool Term::is_attended() {
  const std::scoped_lock guard(mutex_);
  return net::now() - attended_ < std::max<Duration>(longest_stall, lease_);
}

std::function<Duration(const net::Request&)> Term::fence(std::shared_ptr<Term> term) {
  return [term = std::move(term)](const net::Request& request) {
    if (term->is_over()) throw kube::Fenced("this replica has lost its Lease");
    // A slow write may outlast several renewals. It is cancelled when the term ends.
    return request.timeout;
  };
}

Renewer::Renewer(kube::Connection hub, const Value& lease, std::shared_ptr<Term> term)
    : path_(kube::leases().path_of(lease)), uid_(uid_of(lease)), term_(std::move(term)) {
  std::promise<std::function<void(net::Callback)>> mailbox;
  auto started = mailbox.get_future();
  thread_ = std::thread([this, hub = std::move(hub), mailbox = std::move(mailbox)]() mutable {
    mailbox.set_value(net::mailbox());
    net::run(run(std::move(hub)));
  });
  post_ = started.get();
}

Renewer::~Renewer() {
  post_([this] {
    is_stopping_ = true;
    changed_.notify();
  });
  thread_.join();
}

net::Task<> Renewer::run(kube::Connection hub) {
  kube::Client client(std::move(hub));
  // One try that hangs must leave time for another.
  client.fence = [this](const net::Request&) { return term_->lease() / 3; };
  {
    net::Scope renewing;
    renewing.spawn(keep_renewing(client));
    co_await changed_.wait_until([this] { return is_stopping_; });
  }
  if (term_->is_over()) co_return;
  term_->end();
  bool is_done = false;
  net::Scope leaving;
  leaving.spawn(give_up(client, is_done));
  co_await changed_.wait_until([&] { return is_done; }, net::now() + 2s);
}

net::Task<> Renewer::keep_renewing(kube::Client& client) {
  const Duration period = term_->lease() / renewals_per_lease;
  for (Duration rest = period;;) {
    co_await net::pause(rest);
    if (term_->is_over() || !term_->is_attended()) co_return;
    const Moment sent = Moment::now();
    try {
      if (!co_await kube::renew_lease(client, path_, uid_)) co_return term_->end();
      term_->extend(sent);
      rest = period - std::min(period, Moment::now().since_boot - sent.since_boot);
    } catch (const std::exception& error) {
      if (std::exchange(rest, period / 4) != period / 4) log_problem("cannot renew its Lease: {}", error.what());
    }
  }
}

net::Task<> Renewer::give_up(kube::Client& client, bool& is_done) {
  try {
    co_await client.remove(path_, uid_);
  } catch (const std::exception& error) {
    log_problem("its Lease is left to expire: {}", error.what());
  }
  is_done = true;
  changed_.notify();
}

Presence::Presence(const std::filesystem::path& file, std::string_view holder) {
  std::error_code unwritable;
  std::filesystem::create_directories(file.parent_path(), unwritable);
  file_ = lock(file, O_CREAT);
  const std::string signature = signature_of(holder);
  if (file_ && (ftruncate(file_.get(), 0) != 0 || write(file_.get(), signature.data(), signature.size()) < 0))
    file_ = Descriptor();
}

Presence::~Presence() {
  // A child process may share the descriptor.
  if (file_) flock(file_.get(), LOCK_UN);
}

bool Presence::has_ended(const std::filesystem::path& file, std::string_view holder) {
  const Descriptor locked = lock(file, 0);
  std::array<char, 512> text{};
  const ssize_t size = locked ? read(locked.get(), text.data(), text.size()) : 0;
  return size > 0 && std::string_view(text.data(), size) == signature_of(holder);
}

}  // namespace drover::hub
