#include "check/workloads.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/text.hpp"
#include "object/identity.hpp"

namespace drover::check {
namespace {

void check_selector(const Value& object, Diagnostics& faults) {
  const Value& metadata = object["spec"]["template"]["metadata"];
  for (const auto& [key, value] : object["spec"]["selector"]["matchLabels"].entries()) {
    const Entry* label = metadata["labels"].find_entry(key.text());
    if (label != nullptr && label->value.text() == value.text()) continue;
    Diagnostic error = diagnostic_at(key.position(),
                                     fmt::format("{} \"{}\" selects the label {}, which its Pods do not match",
                                                 kind_of(object), name_of(object), key.text()),
                                     Severity::Error, "unmatched-selector");
    const Position theirs = label != nullptr ? label->key.position() : metadata.position_of("labels");
    if (theirs)
      error.trace.push_back({locate(theirs), label != nullptr ? "they have this value" : "these are their labels"});
    faults.push_back(std::move(error));
  }
}

void check_mounts(const Value& object, const Value& pod, Diagnostics& faults) {
  std::vector<std::string_view> volumes;
  for (const Value& volume : pod["volumes"].items()) volumes.push_back(volume["name"].text());
  for (const Value& claim : object["spec"]["volumeClaimTemplates"].items()) volumes.push_back(name_of(claim));
  std::ranges::sort(volumes);
  for (const std::string_view list : {"initContainers", "containers"}) {
    for (const Value& container : pod[list].items()) {
      for (const Value& mount : container["volumeMounts"].items()) {
        const Value& name = mount["name"];
        if (std::ranges::binary_search(volumes, name.text()) || faults.size() >= 100) continue;
        faults.push_back(diagnostic_at(
            name.position(),
            fmt::format("{} \"{}\" has no volume \"{}\" to mount", kind_of(object), name_of(object), name.text()),
            Severity::Error, "missing-volume"));
        if (const std::string_view near = nearest(name.text(), volumes); !near.empty())
          faults.back().hint = fmt::format("did you mean {}?", near);
      }
    }
  }
}

}  // namespace

Diagnostics check_workload(const Value& object) {
  Diagnostics faults;
  const Value& spec = object["spec"];
  const Value& pod = (kind_of(object) == "CronJob" ? spec["jobTemplate"]["spec"] : spec)["template"]["spec"];
  if (group_of(object) == "apps") check_selector(object, faults);
  // A bare Pod is left alone, since webhooks add volumes to those.
  check_mounts(object, pod, faults);
  return faults;
}

Diagnostics check_autoscaled(std::span<const Value> objects) {
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, const Value*> scalers;
  for (const Value& object : objects) {
    if (kind_of(object) != "HorizontalPodAutoscaler" && kind_of(object) != "ScaledObject") continue;
    const Value& target = object["spec"]["scaleTargetRef"];
    scalers[{target.contains("kind") ? target["kind"].text() : "Deployment", namespace_of(object),
             target["name"].text()}] = &object;
  }
  Diagnostics warnings;
  for (const Value& object : scalers.empty() ? std::span<const Value>() : objects) {
    const auto scaler = scalers.find({kind_of(object), namespace_of(object), name_of(object)});
    if (scaler == scalers.end() || object["spec"]["replicas"].is_null()) continue;
    Diagnostic warning =
        warning_at("autoscaled-replicas", object["spec"].position_of("replicas"),
                   "{} \"{}\" sets replicas, which an autoscaler decides", kind_of(object), name_of(object));
    warning.trace.push_back({locate((*scaler->second)["spec"].position_of("scaleTargetRef")), "the autoscaler"});
    warning.hint = "remove the field: drover uses it only when it creates the workload";
    warnings.push_back(std::move(warning));
  }
  return warnings;
}

}  // namespace drover::check
