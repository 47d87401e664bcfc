#include "access/passwords.hpp"

#include <algorithm>
#include <array>
#include <memory>

#include <arpa/inet.h>
#include <crypt.h>
#include <fmt/format.h>

#include "access/jwt.hpp"
#include "base/text.hpp"
#include "source/url.hpp"

namespace drover::access {
namespace {

constexpr size_t most_waiting = 256;
constexpr size_t most_waiting_for_origin = 32;

/// `setting` is the cost and the salt, with which a hash starts. Empty if it is malformed.
std::string bcrypt(const std::string& password, const char* setting) {
  const auto scratch = std::make_unique<crypt_data>();
  const char* hash = crypt_rn(password.c_str(), setting, scratch.get(), sizeof(crypt_data));
  return hash == nullptr ? "" : hash;
}

Digest key_for(std::string_view origin, std::string_view account) {
  return Digest::of(fmt::format("{} {}", origin, account));
}

}  // namespace

std::string hash_password(const std::string& password) {
  constexpr int cost = 10;
  std::array<char, CRYPT_GENSALT_OUTPUT_SIZE> setting{};
  crypt_gensalt_rn("$2a$", cost, random_bytes(16).data(), 16, setting.data(), setting.size());
  std::string hash = bcrypt(password, setting.data());
  if (hash.empty()) throw std::runtime_error("cannot hash the password");
  return hash;
}

bool is_password(const std::string& password, const std::string& hash) {
  if (!hash.starts_with("$2")) {
    hash_password("");
    return false;
  }
  return is_same_secret(bcrypt(password, hash.c_str()), hash) && password.find('\0') == std::string::npos;
}

std::string Throttle::origin_of(const std::string& address) {
  // Some proxies add the port, which differs each time.
  const bool is_bare = !address.starts_with('[') && std::ranges::count(address, ':') != 1;
  std::string host(is_bare ? address : trim(source::Url::parse("tcp://" + address).host, "[]"));
  in6_addr parsed{};
  if (inet_pton(AF_INET6, host.c_str(), &parsed) != 1 || IN6_IS_ADDR_V4MAPPED(&parsed)) return host;
  return to_hex({reinterpret_cast<const char*>(&parsed), 8});
}

std::chrono::seconds Throttle::wait_for(std::string_view origin, std::string_view account, Time now) const {
  const auto barred_until = [&](const Digest& key, int most) {
    const auto found = failures_.find(key);
    return found != failures_.end() && found->second.count >= most ? found->second.until : now;
  };
  return std::max({now, barred_until(key_for(origin, account), most_for_account),
                   barred_until(Digest::of(origin), most_for_origin)}) -
         now;
}

void Throttle::note_failure(std::string_view origin, std::string_view account, Time now) {
  for (const Digest& key : {key_for(origin, account), Digest::of(origin)}) {
    if (failures_.size() >= most_remembered && !failures_.contains(key)) {
      // What has expired goes first, and what bars somebody last.
      failures_.erase(std::ranges::min_element(failures_, {}, [&](const auto& entry) {
        return std::pair(entry.second.until > now ? entry.second.count : 0, entry.second.until);
      }));
    }
    Failures& failures = failures_[key];
    failures = {failures.until > now ? failures.count + 1 : 1, now + window};
  }
}

void Throttle::note_success(std::string_view origin, std::string_view account) {
  failures_.erase(key_for(origin, account));
}

net::Task<bool> Passwords::check(std::string address, std::string account, std::string password, std::string hash) {
  const std::string origin = Throttle::origin_of(address);
  const auto require_unbarred = [&] {
    const auto wait = throttle_.wait_for(origin, account, current_time()).count();
    if (wait > 0) throw Throttled(fmt::format("too many failed logins from this address: try again in {} s", wait));
  };
  require_unbarred();
  if (waiting_.size() >= most_waiting || waiting_.count(origin) >= most_waiting_for_origin) {
    throw Throttled("too many logins at once: try again in a moment");
  }
  const auto leave = [this, place = waiting_.insert(origin)](Passwords*) { waiting_.erase(place); };
  const std::unique_ptr<Passwords, decltype(leave)> queued(this, leave);
  const net::Semaphore::Permit turn = co_await turns_.acquire();
  require_unbarred();
  const auto compare = [password, hash] { return is_password(password, hash); };
  const bool is_right = co_await net::offload(compare);
  is_right ? throttle_.note_success(origin, account) : throttle_.note_failure(origin, account, current_time());
  co_return is_right;
}

net::Task<std::string> Passwords::hash(std::string password) {
  const net::Semaphore::Permit turn = co_await turns_.acquire();
  const auto work = [password] { return hash_password(password); };
  co_return co_await net::offload(work);
}

}  // namespace drover::access
