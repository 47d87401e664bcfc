#include "cli/remote/app_spec.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cli/remote/input.hpp"
#include "value/patch.hpp"
#include "value/yaml.hpp"

namespace drover::cli::remote {
namespace {

/// Helm would end the value at a comma.
Value as_parameter(const std::string& word) {
  Value parameter = to_pair(word);
  std::string escaped;
  for (const char c : parameter["value"].text()) {
    if (c == ',' && !escaped.empty() && !escaped.ends_with('\\')) escaped += '\\';
    escaped += c;
  }
  parameter.set("value", escaped);
  return parameter;
}

Value as_string_parameter(const std::string& word) {
  return merge_patch(as_parameter(word), Value::map({{"forceString", true}}));
}

Value as_file_parameter(const std::string& word) {
  const Value parameter = as_parameter(word);
  return Value::map({{"name", parameter["name"]}, {"path", parameter["value"]}});
}

Value as_values(const std::string& word) {
  const SourcePtr file = Source::make(word, read_source(word));
  Value values = parse_yaml(*file);
  if (!values.is_map() && !values.is_null()) throw Error(values.position(), "values must be a map");
  return values;
}

Value as_replicas(const std::string& word) {
  const Value pair = to_pair(word);
  return Value::map({{"name", pair["name"]}, {"count", as_number(pair["value"].string())}});
}

Value as_code(const std::string& word) {
  return merge_patch(to_pair(word), Value::map({{"code", true}}));
}

Value as_policy(const std::string& word) {
  if (word == "automated" || word == "automatic" || word == "auto") return Value::map();
  if (word == "manual" || word == "none") return {};
  throw Error({}, "expected automated or manual");
}

/// "registry:5000/shop", of "registry:5000/shop:1.2", "registry:5000/shop@sha256:…" or "registry:5000/shop=other".
std::string image_name(const Value& image) {
  const std::string_view name = image.text().substr(0, image.text().find_first_of("=@"));
  return std::string(name.substr(0, name.find(':', name.rfind('/') + 1)));
}

using enum Gather;
constexpr std::string_view no_hydrator = "it has no source hydrator";

// clang-format off
constexpr Field source_fields[] = {
  {"--repo", "URL", "repoURL", "The repository"},
  {"--path", "DIR", "path", "The folder in the repository"},
  {"--revision", "REV", "targetRevision", "The branch, tag, commit or chart version to follow"},
  {"--tag-prefix", "TEXT", "tagPrefix", "What comes before the version in the tags that count"},
  {"--ref", "NAME", "ref", "The name by which other sources use this one's files", as_text, Last, "--ref"},
  {"--source-name", "NAME", "name", "The source's name, which for `set` chooses it"},

  {"--directory-recurse", "", "directory.recurse", "Also read subfolders", as_bool},
  {"--directory-include", "GLOB", "directory.include", "Read only these files"},
  {"--directory-exclude", "GLOB", "directory.exclude", "Leave these files out"},
  {"--directory-disable-extension-filter", "", "directory.disableExtensionFilter", "Read files of any extension",
   as_switch},
  {"--jsonnet-tla-str", "NAME=TEXT", "directory.jsonnet.tlas", "A top-level argument", to_pair, Merge},
  {"--jsonnet-tla-code", "NAME=CODE", "directory.jsonnet.tlas", "A top-level argument, as code", as_code, Merge},
  {"--jsonnet-ext-var-str", "NAME=TEXT", "directory.jsonnet.extVars", "An external variable", to_pair, Merge},
  {"--jsonnet-ext-var-code", "NAME=CODE", "directory.jsonnet.extVars", "An external variable, as code", as_code, Merge},
  {"--jsonnet-libs", "DIR", "directory.jsonnet.libs", "A folder of libraries", as_text, Merge},

  {"--helm-chart", "NAME", "chart", "The chart in a Helm repository or an OCI registry"},
  {"--release-name", "NAME", "helm.releaseName", "The release's name"},
  {"--values", "FILE", "helm.valueFiles", "A file of values in the repository", as_text, List, "--values"},
  {"--values-literal-file", "FILE", "helm.valuesObject", "Store the values in this file or URL", as_values, Last,
   "--values-literal"},
  {"--ignore-missing-value-files", "", "helm.ignoreMissingValueFiles", "Skip files of values that do not exist",
   as_switch, Last, "--ignore-missing-value-files"},
  {"--helm-set", "KEY=VALUE", "helm.parameters", "Set a value", as_parameter, Merge},
  {"--helm-set-string", "KEY=VALUE", "helm.parameters", "Set a value to a string", as_string_parameter, Merge},
  {"-p,--parameter", "KEY=VALUE", "helm.parameters", "Set a value of a chart", as_parameter, Merge, "-p,--parameter"},
  {"--helm-set-file", "KEY=FILE", "helm.fileParameters", "Set a value to a file's text", as_file_parameter, Merge},
  {"--helm-namespace", "NAME", "helm.namespace", "The release's namespace, if not the destination's"},
  {"--helm-kube-version", "VERSION", "helm.kubeVersion", "For .Capabilities, instead of the cluster's"},
  {"--helm-api-versions", "API", "helm.apiVersions", "For .Capabilities, instead of the cluster's", as_text, List},
  {"--helm-version", "VERSION", "helm.version", "Helm's major version"},
  {"--helm-pass-credentials", "", "helm.passCredentials", "Send the credentials to any host that the index names",
   as_switch, Last, "--pass-credentials"},
  {"--helm-skip-crds", "", "helm.skipCrds", "Leave out what is under crds/", as_switch},
  {"--helm-skip-tests", "", "helm.skipTests", "Leave out test hooks", as_switch},
  {"--helm-skip-schema-validation", "", "helm.skipSchemaValidation", "Do not check values.schema.json", as_switch},

  {"--nameprefix", "TEXT", "kustomize.namePrefix", "Put before every name", as_text, Last, "--nameprefix"},
  {"--namesuffix", "TEXT", "kustomize.nameSuffix", "Put after every name", as_text, Last, "--namesuffix"},
  {"--kustomize-namespace", "NAME", "kustomize.namespace", "Every object's namespace", as_text, Last,
   "--kustomize-namespace"},
  {"--kustomize-image", "IMAGE", "kustomize.images", "NAME:TAG, or NAME=OTHER:TAG", as_text, Merge, "--kustomize-image",
   image_name},
  {"--kustomize-replica", "NAME=COUNT", "kustomize.replicas", "A workload's replicas", as_replicas, Merge,
   "--kustomize-replica"},
  {"--kustomize-common-label", "KEY=VALUE", "kustomize.commonLabels", "A label for every object", as_text, Map},
  {"--kustomize-common-annotation", "KEY=VALUE", "kustomize.commonAnnotations", "An annotation for every object",
   as_text, Map},
  {"--kustomize-force-common-label", "", "kustomize.forceCommonLabels", "Replace labels of the same key", as_switch},
  {"--kustomize-force-common-annotation", "", "kustomize.forceCommonAnnotations", "Replace annotations of the same key",
   as_switch},
  {"--kustomize-label-without-selector", "", "kustomize.labelWithoutSelector", "Keep the labels out of selectors",
   as_switch},
  {"--kustomize-label-include-templates", "", "kustomize.labelIncludeTemplates", "But put them into templates",
   as_switch},
  {"--kustomize-kube-version", "VERSION", "kustomize.kubeVersion", "For the charts in a kustomization"},
  {"--kustomize-api-versions", "API", "kustomize.apiVersions", "For the charts in a kustomization", as_text, List},
  {"--kustomize-version", "VERSION", "kustomize.version", "Kustomize's version", as_text, Last, "--kustomize-version"},
  {"--ignore-missing-components", "", "kustomize.ignoreMissingComponents", "Skip components that do not exist",
   as_switch, Last, "--ignore-missing-components"},

  {"--config-management-plugin", "NAME", "plugin.name", "The plugin that renders the source"},
  {"--plugin-env", "NAME=VALUE", "plugin.env", "A variable for the plugin", to_pair, Merge, "--plugin-env"},
};

constexpr Field spec_fields[] = {
  {"--project", "NAME", "project", "The AppProject"},
  {"--dest-server", "URL", "destination.server", "The cluster, by its server"},
  {"--dest-name", "NAME", "destination.name", "The cluster, by its name"},
  {"--dest-namespace", "NAME", "destination.namespace", "The namespace of objects that name none"},
  {"--revision-history-limit", "N", "revisionHistoryLimit", "How many syncs to remember [10]", as_number},
  {"--sync-policy", "POLICY", "syncPolicy.automated", "automated or manual", as_policy},
  {"--auto-prune", "", "syncPolicy.automated.prune", "An automated sync deletes what has left the source", as_bool},
  {"--self-heal", "", "syncPolicy.automated.selfHeal", "An automated sync undoes changes on the cluster", as_bool},
  {"--allow-empty", "", "syncPolicy.automated.allowEmpty", "An automated sync may delete every object", as_bool},
  {"--sync-option", "OPTION", "syncPolicy.syncOptions", "Such as Prune=false; '!Prune=false' removes it", as_text,
   Merge},
  {"--sync-retry-limit", "N", "syncPolicy.retry.limit", "How often to try a failed sync again", as_number},
  {"--sync-retry-backoff-duration", "DURATION", "syncPolicy.retry.backoff.duration", "The first delay [5s]",
   as_duration},
  {"--sync-retry-backoff-factor", "N", "syncPolicy.retry.backoff.factor", "How the delay grows [2]", as_number},
  {"--sync-retry-backoff-max-duration", "DURATION", "syncPolicy.retry.backoff.maxDuration", "The longest delay [3m]",
   as_duration},
  {"--sync-retry-refresh", "", "syncPolicy.retry.refresh", "Each try takes the latest revision", as_switch},
  {"--dry-source-repo,--dry-source-path,--dry-source-revision", "", "", no_hydrator},
  {"--sync-source-branch,--sync-source-path,--hydrate-to-branch", "", "", no_hydrator},
  {"--env", "", "", "it has no effect in Argo CD either"},
};
// clang-format on

}  // namespace

SpecFlags::SpecFlags() : source_(source_fields), spec_(spec_fields) {}

void SpecFlags::set(Value& application, int position) const {
  const std::string source_type = application["status"]["sourceType"].string();
  Value& spec = application.edit("spec");
  if (!source_.empty()) {
    Value& source = source_at(spec, position);
    const bool is_other =
        source.contains("kustomize") || source.contains("directory") || source.contains("plugin") ||
        (!source.contains("helm") && !source_type.empty() && source_type != "Helm" && spec["sources"].empty());
    if (is_other && source_.has("-p,--parameter")) throw Error({}, "--parameter is only for Helm charts");
    if (source_.has("--values-literal-file")) set_field(source, "helm.values", {});
    source_.set(source);
  }

  // A destination has a name or a server, and never both.
  if (spec_.has("--dest-server")) set_field(spec, "destination.name", {});
  if (spec_.has("--dest-name")) set_field(spec, "destination.server", {});
  // --auto-prune and its like make an `automated`, which must not turn automation on.
  const std::optional<std::string> policy = spec_.word("--sync-policy");
  const bool is_manual = policy ? *policy == "manual" || *policy == "none" : spec["syncPolicy"]["automated"].is_null();
  spec_.set(spec);
  if (is_manual && spec["syncPolicy"]["automated"].is_map()) set_field(spec, "syncPolicy.automated.enabled", false);
  if (spec_.has("--sync-retry-limit"))
    set_field(spec, "syncPolicy.retry", with_default_backoff(spec["syncPolicy"]["retry"]));
}

void SpecFlags::unset(Value& application, int position) const {
  Value& source = source_at(application.edit("spec"), position);
  source_.unset(source);
  if (source_.has("--values-literal-file")) set_field(source, "helm.values", {});
}

Value& source_at(Value& spec, int position) {
  const size_t count = spec["sources"].size();
  if (count == 0 && position <= 1) return spec.edit("source");
  if (position == 0 && count == 1) position = 1;
  if (position < 1 || static_cast<size_t>(position) > count) {
    throw Error({}, "the application has {}: choose one with --source-position or --source-name",
                count_of(std::max<size_t>(count, 1), "source"));
  }
  return spec.edit("sources").edit_items()[position - 1];
}

int position_of_source(const Value& application, const std::string& name) {
  const std::span<const Value> sources = application["spec"]["sources"].items();
  const auto found = std::ranges::find_if(sources, [&](const Value& source) { return source["name"] == name; });
  if (found == sources.end()) throw Error({}, "the application has no source named '{}'", name);
  return static_cast<int>(found - sources.begin()) + 1;
}

Value with_default_backoff(const Value& retry) {
  if (retry["limit"].integer() == 0) return {};
  return merge_patch(
      Value::map({{"backoff", Value::map({{"duration", "5s"}, {"factor", 2}, {"maxDuration", "3m0s"}})}}), retry);
}

}  // namespace drover::cli::remote
