#include "check/objects.hpp"

#include <algorithm>
#include <charconv>

#include "base/text.hpp"
#include "check/workloads.hpp"
#include "fleet/argo_extras.hpp"
#include "fleet/hub_objects.hpp"
#include "fleet/sync_annotations.hpp"
#include "object/sensitive.hpp"
#include "schema/built_in.hpp"
#include "schema/schema.hpp"
#include "schema/text_rules.hpp"

namespace drover::check {
namespace {

int minor_of(std::string_view version) {
  int minor = schema::built_in_minor_version();
  const std::string_view rest = version.substr(version.find('.') + 1);
  if (contains(version, ".")) std::from_chars(rest.begin(), rest.end(), minor);
  return minor;
}

/// How to name the kind so that it is served, if that is known.
std::string advice_on_kind(const Value& object) {
  std::vector<std::string_view> names;
  std::string_view home;
  for (const auto& [api_version, kind] : schema::built_in_kinds()) {
    if (kind == kind_of(object)) home = api_version;
    if (object["apiVersion"] == api_version) names.push_back(kind);
  }
  if (!home.empty()) return fmt::format("use {}", home);
  const std::string_view near = nearest(kind_of(object), names);
  return near.empty() ? "" : fmt::format("did you mean {}?", near);
}

/// For a kind that the table lacks. Alpha and beta versions are off by default, so it cannot tell of those.
std::optional<Finding> check_served(const Value& object) {
  const std::string_view api_version = object["apiVersion"].text();
  const auto fault = [&](std::string_view field, std::string message) {
    Diagnostic error = diagnostic_at(object[field].position(), std::move(message), Severity::Error, "unserved-api");
    error.hint = advice_on_kind(object);
    return error;
  };
  if (const std::optional<int> removed = schema::removed_in(api_version, kind_of(object))) {
    return Finding{fault("apiVersion", fmt::format("Kubernetes no longer serves {} in {}, since 1.{}", kind_of(object),
                                                   api_version, *removed)),
                   *removed};
  }
  static const std::vector<schema::KindName> known = schema::built_in_kinds();
  const auto is_same_group = [&](const schema::KindName& one) {
    return group_of(object).empty() ? one.api_version == "v1"
                                    : one.api_version.starts_with(fmt::format("{}/", group_of(object)));
  };
  const bool is_elsewhere = std::ranges::count(known, kind_of(object), &schema::KindName::kind) > 0;
  const bool is_stable = !contains(version_of(object), "alpha") && !contains(version_of(object), "beta");
  // A custom kind's group has a dot.
  const bool is_own_group =
      std::ranges::any_of(known, is_same_group) || (is_elsewhere && !contains(group_of(object), "."));
  if (!is_stable || !is_own_group) return std::nullopt;
  // OpenShift still takes its own kinds under the plain v1.
  if (api_version == "v1" && advice_on_kind(object).empty()) return std::nullopt;
  return Finding{fault(is_elsewhere ? "apiVersion" : "kind",
                       fmt::format("Kubernetes has no {} in {}", kind_of(object), api_version)),
                 0, schema::built_in_minor_version()};
}

/// Argo's and OCM's groups have other kinds too, so only a near miss is called one.
std::optional<Diagnostic> check_misspelt_hub_kind(const Value& object) {
  std::vector<std::string_view> names;
  for (const fleet::HubType& type : fleet::hub_types()) {
    if (type.group == group_of(object)) names.push_back(type.kind);
  }
  const std::string_view near = nearest(kind_of(object), names);
  if (near.empty()) return std::nullopt;
  Diagnostic error =
      diagnostic_at(object["kind"].position(), fmt::format("there is no {} in {}", kind_of(object), group_of(object)),
                    Severity::Error, "unserved-api");
  error.hint = fmt::format("did you mean {}?", near);
  return error;
}

/// A Job's name must fit in a label, unless it brings a selector of its own.
schema::Kind kind_for(const Value& object, schema::Kind kind) {
  if (object["spec"]["manualSelector"].boolean()) kind.name_rule = schema::text_rule("dns-subdomain");
  return kind;
}

class Inspector {
 public:
  Inspector(const Standard& standard, schema::CustomKinds& custom_kinds)
      : standard_(standard), custom_kinds_(custom_kinds) {}

  void inspect(const Value& object) {
    add(object, fleet::check_argo_metadata(object));
    if (standard_.is_hub) add(object, fleet::check_argo_parameters(object));
    if (fleet::is_never_applied(object) || has_option(object, "Validate=false")) return;
    if (const schema::Kind* kind = schema::find_built_in(object["apiVersion"].text(), kind_of(object))) {
      Diagnostics faults = schema::validate(object, kind_for(object, *kind));
      if (faults.empty()) faults = check_workload(object);
      add(object, std::move(faults), schema::built_in_minor_version());
    } else if (std::optional<Finding> unserved = check_served(object)) {
      findings_.all.push_back(std::move(*unserved));
    } else {
      inspect_custom(object);
    }
  }

  Findings take() && { return std::move(findings_); }

 private:
  bool has_option(const Value& object, std::string_view option) const {
    return lists(standard_.sync_options, option) || fleet::has_sync_option(object, option);
  }

  void inspect_custom(const Value& object) {
    const bool is_hub_kind = schema::hub_definition_of(object) != nullptr;
    if (is_hub_kind && standard_.is_hub) return add(object, schema::validate(object));
    if (const Value crd = standard_.definition_of(GroupKind::of(object)); !crd.is_null()) {
      if (const schema::Kind* kind = custom_kinds_.find(crd, version_of(object)))
        return add(object, schema::validate(object, *kind));
      Diagnostic error =
          diagnostic_at(object["apiVersion"].position(),
                        fmt::format("the CRD of {} does not serve {}", kind_of(object), version_of(object)),
                        Severity::Error, "unserved-api");
      error.trace.push_back({locate(crd["spec"].position_of("versions")), "these are its versions"});
      return add(object, {std::move(error)});
    }
    if (is_hub_kind) {
      // Another controller reads it there, and may be of any version.
      Diagnostics doubts = schema::validate(object);
      for (Diagnostic& doubt : doubts) doubt.severity = Severity::Warning;
      return add(object, std::move(doubts));
    }
    if (std::optional<Diagnostic> misspelt = check_misspelt_hub_kind(object))
      return add(object, {std::move(*misspelt)});
    findings_.undescribed.insert(fmt::format("{} ({})", kind_of(object), object["apiVersion"].text()));
    add(object, schema::validate(object, schema::undescribed_kind()));
  }

  /// A Kubernetes after `newest` may have fields and choices that the schema lacks.
  void add(const Value& object, Diagnostics faults, std::optional<int> newest = {}) {
    for (Diagnostic& fault : faults) {
      // Such an object may give only some fields of one that exists.
      const bool is_about_absence =
          fault.rule == "missing-field" || fault.rule == "missing-volume" || fault.rule == "unmatched-selector";
      if (is_about_absence && has_option(object, "ServerSideApply=true")) fault.severity = Severity::Warning;
      Finding& finding = findings_.all.emplace_back(Finding{std::move(fault)});
      const std::string& rule = finding.diagnostic.rule;
      if (newest && (rule.starts_with("unknown-") || (rule == "invalid-name" && kind_of(object) == "Service")))
        finding.until = *newest;
      if (newest && rule == "unknown-field")
        finding.from = schema::field_removed_in(finding.diagnostic.message).value_or(0);
    }
  }

  const Standard& standard_;
  schema::CustomKinds& custom_kinds_;
  Findings findings_;
};

}  // namespace

Diagnostics Findings::in_version(const std::function<std::string()>& version) const {
  Diagnostics diagnostics;
  std::optional<int> minor;
  for (const Finding& finding : all) {
    if (!minor && (finding.from > 0 || finding.until < Finding().until)) minor = minor_of(version());
    if (minor && *minor < finding.from) continue;
    Diagnostic& diagnostic = diagnostics.emplace_back(finding.diagnostic);
    if (minor && *minor > finding.until) {
      diagnostic.severity = Severity::Warning;
      diagnostic.message += fmt::format(", unless that came after Kubernetes 1.{}", finding.until);
    }
  }
  return diagnostics;
}

Findings inspect_objects(std::span<const Value> objects, const Standard& standard, schema::CustomKinds& custom_kinds) {
  Inspector inspector(standard, custom_kinds);
  for (const Value& object : objects) inspector.inspect(object);
  Findings findings = std::move(inspector).take();
  for (Diagnostic& warning : check_autoscaled(objects)) findings.all.push_back({std::move(warning)});
  for (const Value& object : findings.all.empty() ? std::span<const Value>() : objects) {
    if (!has_sensitive_fields(object)) continue;
    const SensitiveFields sensitive(object);
    for (Finding& finding : findings.all) {
      finding.diagnostic.message = sensitive.hide_in(std::move(finding.diagnostic.message), object);
      finding.diagnostic.hint = sensitive.hide_in(std::move(finding.diagnostic.hint), object);
    }
  }
  return findings;
}

Definitions definitions_among(std::span<const Value> objects) {
  Definitions definitions;
  for (const Value& object : objects) {
    if (schema::is_crd(object))
      definitions[{object["spec"]["group"].string(), object["spec"]["names"]["kind"].string()}] = object;
  }
  return definitions;
}

}  // namespace drover::check
