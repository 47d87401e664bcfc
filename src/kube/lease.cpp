#include "kube/lease.hpp"

#include <array>

#include <fmt/format.h>
#include <unistd.h>

#include "base/text.hpp"

namespace drover::kube {
namespace {

std::string micro_time() {
  return replace_all(format_time(current_time()), "Z", ".000000Z");
}

}  // namespace

Resource leases() {
  return {{"coordination.k8s.io", "Lease"}, "v1", "leases"};
}

Value lease_object(std::string_view name, std::string_view holder, std::chrono::seconds lasts) {
  const Value spec = Value::map({{"acquireTime", micro_time()},
                                 {"holderIdentity", holder},
                                 {"leaseDurationSeconds", lasts.count()},
                                 {"renewTime", micro_time()}});
  return Value::map({{"apiVersion", leases().api_version()},
                     {"kind", "Lease"},
                     {"metadata", Value::map({{"name", name}})},
                     {"spec", spec}});
}

net::Task<bool> renew_lease(Client& client, std::string path, std::string uid) {
  // Others see only a renewal that changes the Lease, so two in one second must differ.
  const auto fraction = std::chrono::system_clock::now().time_since_epoch() % std::chrono::seconds(1);
  const std::string time =
      replace_all(format_time(current_time()), "Z", fmt::format(".{:06}Z", fraction / std::chrono::microseconds(1)));
  try {
    co_await client.patch(
        std::move(path), Patch::Merge,
        Value::map({{"metadata", Value::map({{"uid", uid}})}, {"spec", Value::map({{"renewTime", time}})}}));
  } catch (const ApiError& error) {
    if (!error.not_found() && !error.conflict() && error.code != 422) throw;
    co_return false;
  }
  co_return true;
}

net::Task<> remove_unrenewed(Client& client, Value lease) {
  const Value unrenewed = Value::map({{"resourceVersion", lease["metadata"]["resourceVersion"]}});
  co_await client.remove(leases().path_of(lease), std::string(uid_of(lease)),
                         Value::map({{"preconditions", unrenewed}}));
}

std::string host_name() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return host.data();
}

}  // namespace drover::kube
