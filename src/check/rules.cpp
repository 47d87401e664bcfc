#include "check/rules.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "render/options.hpp"
#include "value/yaml.hpp"

namespace drover::check {
namespace {

constexpr Rule rules[] = {
    {"account-left", "A removed cluster still has drover's ServiceAccount"},
    {"added-field", "An object has a field on the cluster that is not in Git"},
    {"autoscaled-replicas", "A workload sets replicas beside an autoscaler"},
    {"broken-base", "The commit that a branch is compared with has errors"},
    {"contested-field", "Another controller keeps changing a field back"},
    {"deferred", "A hold or a sync window makes a change wait"},
    {"empty-path", "A PATH holds no objects"},
    {"empty-placement", "A Placement selects no cluster"},
    {"excluded-kind", "An object is left out, as argocd-cm excludes its kind"},
    {"float-exponent", "A chart prints a large integer with an exponent"},
    {"gitops-cluster", "A GitOpsCluster cannot do all that it asks for"},
    {"idle-policy", "A line of an access policy can never match"},
    {"idle-window", "A sync window selects no Application"},
    {"ignored-field", "Kustomize ignores a field of a plugin's configuration"},
    {"ignored-null", "Helm 4.2 ignores a null that earlier versions obey"},
    {"ignored-values", "helm.values has no effect beside valuesObject"},
    {"invalid-name", "A name is too long, or has characters that its kind refuses"},
    {"invalid-value", "A value is out of range, or does not have the form that its field needs"},
    {"missing-field", "A required field is absent"},
    {"missing-volume", "A container mounts a volume that its Pod lacks"},
    {"no-context", "A cluster has no kubeconfig context"},
    {"no-rollout-step", "No step of a rollout selects an Application"},
    {"null-item", "A list has a null item"},
    {"outage", "A Placement leaves out clusters that are unreachable"},
    {"repeated-item", "Two items of a list have the same key"},
    {"repeated-key", "A map has a key twice, and the first value is lost"},
    {"replaced-object", "A later source replaces an object of an earlier one"},
    {"restless-placement", "A Placement's weights never settle"},
    {"self-rendering", "An Application renders itself"},
    {"site-bmc-secret", "A BMC's Secret lacks the user name or the password"},
    {"site-control-plane", "A site's control plane cannot outlast the loss of a node"},
    {"site-left-behind", "A node's entry was removed, and its objects stay"},
    {"site-manifest-name", "The installer ignores an extra manifest because of its name"},
    {"site-may-be-refused", "A change is refused if the site, which has an error at the base, was ever applied"},
    {"site-namespace", "A site's objects and its Secrets are in different namespaces"},
    {"site-node-not-drained", "A host is pruned, and its Node stays in the cluster"},
    {"site-not-checked", "An object that a site needs is not among the inputs"},
    {"site-not-registered", "Applications wait for a site to be installed"},
    {"site-paused", "A site is paused, and is left as it is"},
    {"site-template-documents", "A site's template prints more than one document"},
    {"site-unfinished", "A change to a site takes more steps"},
    {"site-unknown-kind", "A site names a kind that is nearly one of its objects'"},
    {"site-unquoted-label", "A site's label is not a string"},
    {"template-quirk", "An ApplicationSet does what Argo CD does, which may surprise"},
    {"two-owners", "Two Applications declare one object, or one declares it twice"},
    {"unbound-set", "A Placement names a cluster set that is not bound to its namespace"},
    {"undeclared-dependency", "An Application depends on one that is not among the inputs"},
    {"undeclared-name", "A destination or a project is not declared, and one like it is"},
    {"unimplemented", "Drover does not implement a setting"},
    {"unknown-behavior", "A generator's behavior is misspelt, and so means create"},
    {"unknown-choice", "A value is none of those that its field takes"},
    {"unknown-field", "An object has a field that its kind does not"},
    {"unknown-hook", "Helm leaves out an object whose hook it does not know"},
    {"unmatched-patch", "A patch's target matches no object"},
    {"unmatched-selector", "A workload's selector does not match its own Pods"},
    {"unread-value", "No template reads a values key, and one reads a key like it"},
    {"unrewritten-reference", "A reference to a generated name lacks its hash suffix"},
    {"unserved-api", "The cluster does not serve a kind in that version"},
    {"unusable-secret", "A repository Secret has no URL"},
    {"values-not-read", "Helm values from a cluster are out of reach offline"},
    {"wrong-type", "A value is not of its field's type"},
};

void require_known(const Value& name) {
  std::vector<std::string_view> names;
  std::ranges::transform(rules, std::back_inserter(names), &Rule::name);
  if (std::ranges::count(names, name.text()) > 0) return;
  Diagnostic error = error_at(name.position(), "there is no rule \"{}\"", name.text());
  const std::string_view near = nearest(name.text(), names);
  error.hint = near.empty() ? "`drover check --rules` lists them" : fmt::format("did you mean {}?", near);
  throw Error(error);
}

}  // namespace

std::span<const Rule> all_rules() {
  return rules;
}

void note_unknown_rules(Diagnostic& diagnostic) {
  const std::string_view near = nearest(diagnostic.rule, split(diagnostic.location.silenced, ' '));
  if (near.empty()) return;
  diagnostic.trace.push_back({{},
                              diagnostic.severity == Severity::Error
                                  ? "an error cannot be silenced"
                                  : fmt::format("the comment says {}, and the rule is {}", near, diagnostic.rule)});
}

Silencer::Silencer(const Source& configuration) {
  const Value settings = parse_yaml(configuration);
  if (settings.is_null()) return;
  render::require_known_options(settings, {"version", "ignore"});
  if (settings.contains("version") && settings["version"] != 1) {
    throw Error(settings["version"].position(), "this drover reads version 1 of the configuration only");
  }
  const Value& ignored = settings["ignore"];
  if (!ignored.is_list() && !ignored.is_null()) throw Error(ignored.position(), "ignore must be a list");
  for (const Value& item : ignored.items()) {
    if (item.is_map()) render::require_known_options(item, {"rule", "paths"});
    const Value name = !item.is_map() ? item : item.contains("rule") ? item["rule"] : Value().at(item.position());
    require_known(name);
    Entry& entry = entries_.emplace_back(Entry{name.string()});
    for (const Value& pattern : render::list_option(item, "paths", Value::Kind::String)) {
      try {
        entry.paths.emplace_back(pattern.text(), Glob::Syntax::Separated);
      } catch (const std::exception& problem) {
        throw Error(diagnose(problem, pattern.position()));
      }
    }
  }
}

bool Silencer::silences(const Diagnostic& diagnostic, std::string_view path) const {
  return diagnostic.severity == Severity::Warning && std::ranges::any_of(entries_, [&](const Entry& entry) {
           const auto matches = [&](const Glob& glob) { return glob.matches(path); };
           return entry.rule == diagnostic.rule && (entry.paths.empty() || std::ranges::any_of(entry.paths, matches));
         });
}

}  // namespace drover::check
