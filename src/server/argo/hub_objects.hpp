#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "hub/mirror.hpp"
#include "server/route.hpp"

// How the API shows and writes Applications, ApplicationSets and AppProjects.
namespace drover::server::argo {

/// Without the passwords and tokens that its repositories' URLs may hold, and the Secrets of a sync from local files.
Value as_shown(Value object);
/// Any object of a cluster, as the API shows it. A Secret shows which of its values differ from `other`'s.
Value redacted(Value object, const Value& other = {});

/// What a client may declare of an object that it sent: the name, labels, annotations, finalizers and spec.
Value declared_in(const Value& given, fleet::HubKind kind, const std::string& hub_namespace);
/// Throws if `wanted` approves what `stored` does not. That is null for a new object.
void refuse_approval(const Value& wanted, const Value& stored = {});
/// `wanted` in place of `stored`. A URL that comes back as it was shown has its credentials again.
Value replacing(const Value& stored, Value wanted);
/// Likewise, but the labels and annotations that `wanted` does not mention stay.
Value merged_into(const Value& stored, Value wanted);
bool declare_the_same(const Value& one, const Value& other);
/// Throws unless the call asks for an upsert.
void require_upsert(const Call& call, std::string_view what);

/// Writes what `change` makes of the newest state. It fails if the spec is no longer that of `seen`, on which the
/// permissions were checked.
net::Task<Value> edit(hub::Mirror& mirror, Value seen, std::function<void(hub::Edit&)> change);
/// Writes what `wanted` declares.
net::Task<Value> overwrite(hub::Mirror& mirror, Value seen, Value wanted);

/// Throws "invalid" with the errors among them.
void require_valid(const Diagnostics& diagnostics, const Value& object);

/// An EventList of what Kubernetes has recorded about an object, from the oldest on.
net::Task<Message> events_of(kube::Client& client, Value object);

}  // namespace drover::server::argo
