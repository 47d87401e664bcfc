#include "sync/argo_marks.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.hpp"
#include "kube/client.hpp"
#include "object/secret.hpp"
#include "sync/fingerprint.hpp"
#include "sync/takeover.hpp"
#include "value/diagnostic.hpp"
#include "value/json.hpp"

namespace drover::sync {
namespace {

std::span<const Value> entries_of(const Value& object) {
  return object["metadata"]["managedFields"].items();
}

Value entry_of(const Value& object, std::string_view manager, std::string_view operation) {
  for (const Value& entry : entries_of(object)) {
    if (entry["manager"].text() == manager && entry["operation"].text() == operation && !entry.contains("subresource"))
      return entry;
  }
  return {};
}

bool was_written_by_argo(const Value& object) {
  return entry_of(object, argo_manager, "Apply").is_map() || entry_of(object, argo_manager, "Update").is_map();
}

/// The Application that the annotation names, or "" if it is a copy from another object.
std::string_view instance_of(const Value& object) {
  const std::string_view id = annotations_of(object)[argo_tracking_annotation].text();
  const std::string_view instance = id.substr(0, id.find(':'));
  // A cluster-wide object has its Application's destination namespace there.
  const std::string start = fmt::format("{}:{}/{}:{}", instance, group_of(object), kind_of(object),
                                        namespace_of(object).empty() ? "" : fmt::format("{}/", namespace_of(object)));
  return id.starts_with(start) && id.ends_with(fmt::format("/{}", name_of(object))) ? instance : "";
}

class LeavingSearch {
 public:
  LeavingSearch(const Value& live, const std::set<std::string>& retired, const ArgoTracking& tracking)
      : live_(live), retired_(retired), tracking_(tracking) {}

  LeavingFields run(const Value& declared) && {
    const Value applied = entry_of(live_, argo_manager, "Apply");
    const Value updated = entry_of(live_, argo_manager, "Update");
    const std::string_view written = annotations_of(live_)[last_applied_annotation].text();
    Value fields = applied["fieldsV1"];
    // A client-side apply also has the server's defaults under its name. Only its annotation tells them apart.
    if (updated.is_map() && !written.empty() && updated["time"].text() > applied["time"].text()) {
      last_applied_ = attempt({}, [&](Diagnostics&) {
                        const Value object = parse_json(written);
                        return is_secret(object) ? with_data_only(object) : object;
                      }).value.value_or(Value::map());
      fields = updated["fieldsV1"];
    } else if (is_secret(live_) && fields.contains("f:stringData")) {
      fields.set("f:data", united(fields["f:data"], fields["f:stringData"]));
    }
    found_.set = descend(fields, declared);
    return std::move(found_);
  }

 private:
  bool is_mark() const {
    if (path_.size() != 3 || path_[0] != "metadata") return false;
    if (path_[1] == "labels") return path_[2] == tracking_.label && tracking_.has_labelled(live_);
    return path_[2] == argo_tracking_annotation || path_[2] == last_applied_annotation ||
           path_[2] == "argocd.argoproj.io/installation-id";
  }

  bool was_declared() const {
    if (path_.front() == "status" || is_mark() || find_field(live_, path_) == nullptr) return false;
    const Value* written = find_field(last_applied_, path_);
    return last_applied_.is_null() || (written != nullptr && !written->is_null());
  }

  bool is_held_by_another() const {
    return std::ranges::any_of(entries_of(live_), [&](const Value& entry) {
      return !retired_.contains(entry["manager"].string()) && fields_at(entry, keys_).is_map();
    });
  }

  Value descend(const Value& theirs, const Value& ours) {
    Value leaving;
    for (const auto& [key, children] : theirs.entries()) {
      const std::string_view step = key.text();
      if (step == ".") continue;
      keys_.emplace_back(step);
      path_.emplace_back(step.starts_with("f:") ? step.substr(2) : step);
      if (was_declared()) {
        const bool holds_marks = path_.size() <= 2 && path_.front() == "metadata";
        if (!ours.contains(step) && !holds_marks && !is_held_by_another()) {
          leaving.set(step, children);
          found_.paths.push_back(path_);
        } else if (Value below = descend(children, ours[step]); !below.empty()) {
          leaving.set(step, std::move(below));
        }
      }
      path_.pop_back();
      keys_.pop_back();
    }
    return leaving;
  }

  const Value& live_;
  const std::set<std::string>& retired_;
  const ArgoTracking& tracking_;
  Value last_applied_;  ///< null after a server-side apply
  FieldPath path_;
  std::vector<std::string> keys_;
  LeavingFields found_;
};

}  // namespace

bool ArgoTracking::has_labelled(const Value& object) const {
  constexpr size_t longest_label = 63;
  const bool uses_label = labels_too || !annotations_of(object).contains(argo_tracking_annotation);
  return uses_label && labels_of(object)[label].text() == trim(instance.substr(0, longest_label), "-_.");
}

bool ArgoTracking::tracks(const Value& object) const {
  if (annotations_of(object).contains(argo_tracking_annotation)) return instance_of(object) == instance;
  return has_labelled(object) && (was_written_by_argo(object) || !owned_fields(object).empty());
}

bool is_from_argo(const Value& object) {
  return was_written_by_argo(object) || !instance_of(object).empty();
}

LeavingFields leaving_fields(const Value& live, const Value& declared, const std::set<std::string>& retired,
                             const ArgoTracking& tracking) {
  return LeavingSearch(live, retired, tracking).run(declared);
}

Value united(Value fields, const Value& more) {
  if (!fields.is_map()) fields = Value::map();
  for (const auto& [key, children] : more.entries()) fields.set(key.text(), united(fields[key.text()], children));
  return fields;
}

}  // namespace drover::sync
