#include "access/secrets.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "fleet/hub_objects.hpp"
#include "kube/rewrite.hpp"
#include "object/secret.hpp"

namespace drover::access {
namespace {

constexpr std::string_view part_of_label = "app.kubernetes.io/part-of";

Value fields_of(const Value& secret) {
  Value fields = Value::map();
  for (const Entry& entry : secret["data"].entries()) {
    fields.set(entry.key.text(), secret_field(secret, entry.key.text()));
  }
  return fields;
}

}  // namespace

net::Task<> Secrets::load() {
  const auto removed = [this](const ObjectId& id) {
    if (secrets_.erase(id.name) > 0) changed_();
  };
  const auto changed = [this, removed](const Value& secret) {
    const std::string_view name = name_of(secret);
    if (name != main_secret && name != revocations_secret && labels_of(secret)[part_of_label] != "argocd") {
      return removed(ObjectId::of(secret));
    }
    secrets_[std::string(name)] = fields_of(secret);
    changed_();
  };
  const kube::ListOptions options{.ns = ns_, .labels = fmt::format("!{}", fleet::secret_type_label)};
  if (!watch_) watch_.emplace(hub_, kube::secrets(), options, kube::Watch::Handlers{changed, removed});
  co_await watch_->ready();
}

Value Secrets::get(std::string_view name) const {
  const auto found = secrets_.find(name);
  return found == secrets_.end() ? Value() : found->second;
}

std::optional<std::string> Secrets::resolve(std::string_view text) const {
  if (!text.starts_with('$')) return std::string(text);
  const std::vector<std::string_view> parts = split(trim(text.substr(1)), ':');
  const Value fields = get(parts.size() == 2 ? parts.front() : main_secret);
  if (parts.size() > 2 || !fields.contains(parts.back())) return std::nullopt;
  return std::string(trim(fields[parts.back()].text()));
}

net::Task<> Secrets::edit(std::string_view name, std::function<void(Value& fields)> change) {
  const auto change_secret = [&](Value secret) {
    const Value before = fields_of(secret);
    Value fields = before;
    change(fields);
    if (fields == before) return secret;
    if (secret.is_null()) {
      secret.set("metadata", Value::map({{"labels", Value::map({{part_of_label, "argocd"}})}, {"name", name}}));
    }
    for (Entry& entry : fields.edit_entries()) entry.value = to_base64(entry.value.text());
    secret.set("data", std::move(fields));
    return secret;
  };
  const net::Semaphore::Permit turn = co_await turn_.acquire();
  const Value written = co_await kube::rewrite(hub_, kube::secrets(), ns_, std::string(name), change_secret);
  if (!written.is_null()) co_await watch_->catch_up(written);
}

}  // namespace drover::access
