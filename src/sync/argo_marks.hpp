#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "sync/field_path.hpp"

// What Argo CD leaves on the objects that it delivers.
namespace drover::sync {

constexpr std::string_view argo_manager = "argocd-controller";
constexpr std::string_view argo_tracking_annotation = "argocd.argoproj.io/tracking-id";
constexpr std::string_view argo_hook_finalizer = "argocd.argoproj.io/hook-finalizer";

/// How Argo CD marks one Application's objects.
struct ArgoTracking {
  std::string instance;  ///< the Application's name, after its namespace and "_" outside the hub's
  std::string label = "app.kubernetes.io/instance";
  bool labels_too = false;  ///< the method is `annotation+label`

  /// Whether the object's label is Argo CD's, which overwrites one that Git declares.
  bool has_labelled(const Value& object) const;
  /// Controllers copy marks, so a label counts only on an object that was delivered.
  bool tracks(const Value& object) const;
};

/// Whether Argo CD has delivered the object, for whichever Application.
bool is_from_argo(const Value& object);

struct LeavingFields {
  Value set;  ///< in FieldsV1 notation
  std::vector<FieldPath> paths;
};

/// The fields that Argo CD last declared for the object and that `declared`, a FieldsV1 set, lacks. Without the
/// server's defaults, Argo CD's marks, and what a manager has that is not `retired`.
LeavingFields leaving_fields(const Value& live, const Value& declared, const std::set<std::string>& retired,
                             const ArgoTracking& tracking);

/// Of two sets in FieldsV1 notation.
Value united(Value fields, const Value& more);

}  // namespace drover::sync
