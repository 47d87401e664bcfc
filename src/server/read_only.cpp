#include "server/read_only.hpp"

#include "hub/observer.hpp"

namespace drover::server {
namespace {

using Handler = decltype(Route::handle);

/// Some reads may write too. A refresh that was already asked for writes nothing, but would wait in vain.
net::Task<Message> unless_it_writes(Handler handle, Call& call) {
  try {
    if (handle && call.input["refresh"].text().empty()) co_return co_await handle(call);
  } catch (const kube::Fenced&) {
    handle = nullptr;
  }
  throw Failure(Code::FailedPrecondition, "{}", hub::read_only_refusal);
}

}  // namespace

void refuse_changes(Routes& routes) {
  for (Route& route : routes) {
    // A login is a signed token, which is stored nowhere.
    const bool reads = route.http.starts_with("GET ") || route.only_reads || route.http == "POST /api/v1/session";
    route.handle = [handle = reads ? route.handle : Handler()](Call& call) { return unless_it_writes(handle, call); };
  }
}

}  // namespace drover::server
