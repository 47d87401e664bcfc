#include "render/helm/objects.hpp"

#include <algorithm>

#include <re2/re2.h>

#include "base/text.hpp"
#include "render/helm/conversions.hpp"

namespace drover::render::helm {
namespace {

using namespace gotemplate;
using helm::Options;

constexpr std::string_view default_kube_version = "v1.36.0";

/// What Helm's client library knows, whatever the cluster has.
constexpr std::string_view known_apis =
    "v1 admissionregistration.k8s.io/v1 admissionregistration.k8s.io/v1alpha1 admissionregistration.k8s.io/v1beta1 "
    "internal.apiserver.k8s.io/v1alpha1 apps/v1 apps/v1beta1 apps/v1beta2 authentication.k8s.io/v1 "
    "authentication.k8s.io/v1alpha1 authentication.k8s.io/v1beta1 authorization.k8s.io/v1 authorization.k8s.io/v1beta1 "
    "autoscaling/v1 autoscaling/v2 batch/v1 batch/v1beta1 certificates.k8s.io/v1 certificates.k8s.io/v1beta1 "
    "certificates.k8s.io/v1alpha1 coordination.k8s.io/v1alpha2 coordination.k8s.io/v1beta1 coordination.k8s.io/v1 "
    "discovery.k8s.io/v1 discovery.k8s.io/v1beta1 events.k8s.io/v1 events.k8s.io/v1beta1 extensions/v1beta1 "
    "flowcontrol.apiserver.k8s.io/v1 flowcontrol.apiserver.k8s.io/v1beta1 flowcontrol.apiserver.k8s.io/v1beta2 "
    "flowcontrol.apiserver.k8s.io/v1beta3 networking.k8s.io/v1 networking.k8s.io/v1beta1 node.k8s.io/v1 "
    "node.k8s.io/v1alpha1 node.k8s.io/v1beta1 policy/v1 policy/v1beta1 rbac.authorization.k8s.io/v1 "
    "rbac.authorization.k8s.io/v1beta1 rbac.authorization.k8s.io/v1alpha1 resource.k8s.io/v1 resource.k8s.io/v1beta2 "
    "resource.k8s.io/v1beta1 resource.k8s.io/v1alpha3 scheduling.k8s.io/v1alpha2 scheduling.k8s.io/v1beta1 "
    "scheduling.k8s.io/v1 storage.k8s.io/v1beta1 storage.k8s.io/v1 storage.k8s.io/v1alpha1 "
    "storagemigration.k8s.io/v1beta1 apiextensions.k8s.io/v1beta1 apiextensions.k8s.io/v1";

constexpr Function api_methods[] = {
    {"Has", "s",
     [](Run&, Arguments in) -> Datum { return std::ranges::count(in[0].items(), in[1].text(), &Datum::text) > 0; }},
};
constexpr Class api_class{.name = "common.VersionSet", .methods = api_methods};

constexpr Function kube_methods[] = {
    {"String", "", [](Run&, Arguments in) { return in[0].dict().get("normalizedVersion"); }},
    {"GitVersion", "", [](Run&, Arguments in) { return in[0].dict().get("Version"); }},
};
constexpr Field kube_fields[] = {{"Version", "Version"}, {"normalizedVersion"}, {"Major", "Major"}, {"Minor", "Minor"}};
constexpr Class kube_class{
    .name = "common.KubeVersion", .methods = kube_methods, .fields = kube_fields, .string_needs_address = true};

constexpr Field build_fields[] = {{"Version", "version"},
                                  {"GitCommit", "git_commit", true},
                                  {"GitTreeState", "git_tree_state"},
                                  {"GoVersion", "go_version"},
                                  {"KubeClientVersion", "kube_client_version"}};
constexpr Class build_class{.name = "version.BuildInfo", .fields = build_fields};

constexpr Field capability_fields[] = {
    {"KubeVersion", "KubeVersion"}, {"APIVersions", "APIVersions"}, {"HelmVersion", "HelmVersion"}};
constexpr Function capability_methods[] = {{"Copy", "", [](Run&, Arguments in) { return in[0]; }}};
constexpr Class capabilities_class{
    .name = "*common.Capabilities", .methods = capability_methods, .fields = capability_fields};

Datum follow(Datum value, std::string_view path) {
  for (const std::string_view key : split(path, '.')) {
    const Datum* found = value.is_map() ? value.dict().find(key) : nullptr;
    if (found == nullptr) throw Error({}, "the values have no \"{}\"", path);
    value = *found;
  }
  return value;
}

template <bool Table>
Datum value_at(Run& /*run*/, Arguments in) {
  const Datum found = follow(in[0], in[1].text());
  if (found.is_map() != Table) throw Error({}, "\"{}\" is not {}", in[1].text(), Table ? "a table" : "a value");
  return Table ? values_object(found.dict()) : found;
}

constexpr Function values_methods[] = {
    {"AsMap", "", [](Run&, Arguments in) { return Datum(&in[0].dict()); }},
    {"YAML", "", [](Run& run, Arguments in) { return run.string(std::string(yaml_text(run, in[0]).text()) + '\n'); }},
    {"Table", "s", value_at<true>},
    {"PathValue", "s", value_at<false>},
};
constexpr Class values_class{.name = "common.Values", .methods = values_methods};

}  // namespace

std::string plain_kube_version(const Options& options) {
  if (options.kube_version.empty()) return std::string(default_kube_version);
  static const RE2 numbers(R"(^\s*v?(\d+(?:\.\d+)+))");
  std::string plain;
  if (!RE2::PartialMatch(options.kube_version, numbers, &plain)) {
    throw Error({}, "\"{}\" is not a Kubernetes version", options.kube_version);
  }
  return "v" + plain;
}

Datum release_object(Run& run, const Options& options) {
  return &run.new_struct(values_class, {{"IsInstall", !options.is_upgrade},
                                        {"IsUpgrade", options.is_upgrade},
                                        {"Name", Datum::view(options.release)},
                                        {"Namespace", Datum::view(options.ns)},
                                        {"Revision", Datum::integer(1)},
                                        {"Service", Datum::view("Helm")}})
              .dict();
}

Datum capabilities_object(Run& run, const Options& options) {
  const Datum plain = run.string(plain_kube_version(options));
  const std::vector<std::string_view> numbers = split(plain.text().substr(1), '.');
  const std::string& given = options.kube_version;
  const Datum kube = run.new_struct(
      kube_class, {{"Version", given.empty() ? plain : run.string(given.starts_with('v') ? given : "v" + given)},
                   {"Major", Datum::view(numbers[0])},
                   {"Minor", Datum::view(numbers[1])},
                   {"normalizedVersion", plain}});
  std::vector<Datum> apis;
  for (const std::string_view api : split(known_apis, ' ')) apis.push_back(Datum::view(api));
  for (const Value& api : options.api_versions.items()) apis.push_back(Datum::view(api.text()));
  const Datum build = run.new_struct(build_class, {{"Version", Datum::view("v4.2.0")},
                                                   {"GitCommit", Datum::view("")},
                                                   {"GitTreeState", Datum::view("clean")},
                                                   {"GoVersion", Datum::view("go1.26.3")},
                                                   {"KubeClientVersion", Datum::view("v1.36")}});
  return run.new_struct(capabilities_class,
                        {{"KubeVersion", kube}, {"APIVersions", run.list(apis, api_class)}, {"HelmVersion", build}});
}

Datum chart_object(Run& run, const Value& metadata) {
  const Datum chart = run.view(metadata);
  const Datum annotations = chart.dict().get("Annotations");
  chart.dict().set("Annotations", {annotations.is_map() ? &annotations.dict() : run.nil_map(), Type::StringMap});
  return chart;
}

Datum values_object(Dict& values) {
  values.named_type = &values_class;
  return {&values, Type::NamedMap};
}

}  // namespace drover::render::helm
