#include "render/helm/manifests.hpp"

#include <algorithm>
#include <tuple>

#include "base/text.hpp"
#include "object/manifest.hpp"
#include "render/helm/chart.hpp"
#include "value/yaml.hpp"

namespace drover::render::helm {
namespace {

constexpr std::string_view blanks = " \t\r\n\f";

constexpr std::string_view install_order[] = {"PriorityClass",
                                              "Namespace",
                                              "NetworkPolicy",
                                              "ResourceQuota",
                                              "LimitRange",
                                              "PodSecurityPolicy",
                                              "PodDisruptionBudget",
                                              "ServiceAccount",
                                              "Secret",
                                              "SecretList",
                                              "ConfigMap",
                                              "StorageClass",
                                              "PersistentVolume",
                                              "PersistentVolumeClaim",
                                              "CustomResourceDefinition",
                                              "ClusterRole",
                                              "ClusterRoleList",
                                              "ClusterRoleBinding",
                                              "ClusterRoleBindingList",
                                              "Role",
                                              "RoleList",
                                              "RoleBinding",
                                              "RoleBindingList",
                                              "Service",
                                              "DaemonSet",
                                              "Pod",
                                              "ReplicationController",
                                              "ReplicaSet",
                                              "Deployment",
                                              "HorizontalPodAutoscaler",
                                              "StatefulSet",
                                              "Job",
                                              "CronJob",
                                              "IngressClass",
                                              "Ingress",
                                              "APIService",
                                              "MutatingWebhookConfiguration",
                                              "ValidatingWebhookConfiguration"};

constexpr std::string_view hook_events[] = {"pre-install", "post-install", "pre-delete",   "post-delete",
                                            "pre-upgrade", "post-upgrade", "pre-rollback", "post-rollback",
                                            "test",        "test-success"};

std::string_view trim_start(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(blanks), text.size()));
}

std::string_view trim_end(std::string_view text) {
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// Unlike YAML, Helm takes "---kind: Pod" for a separator and a line, and unindents the first line.
std::vector<std::string_view> split_documents(std::string_view text) {
  constexpr std::string_view separator = "\n---";
  std::vector<std::string_view> pieces;
  text = trim_start(text);
  if (text.starts_with("---")) text = trim_start(text.substr(3));
  while (!text.empty() && pieces.size() <= max_documents) {
    const size_t end = text.find(separator);
    pieces.push_back(end == std::string_view::npos ? text : trim_end(text.substr(0, end)));
    text = end == std::string_view::npos ? "" : trim_start(text.substr(end + separator.size()));
  }
  return pieces;
}

/// One map that parses on its own with no warning, or else null.
Value parse_fields(const Source& source) {
  const auto outcome = attempt({}, [&](Diagnostics& warnings) { return parse_documents(source, &warnings); });
  return outcome.diagnostics.empty() && outcome.value->size() == 1 ? outcome.value->front() : Value();
}

/// Parses only the head of a large document whose tail is as in the last render. If the two halves might mean
/// something else together, it answers no source.
Manifest parse_with_known_tail(const Chart& chart, const std::string& path, size_t number,
                               const gotemplate::Output& output, std::string_view piece) {
  constexpr size_t large = 8192;
  constexpr size_t most_documents = 256;
  const std::string_view start = piece.substr(0, large);
  const size_t cut = std::min(start.find("\nspec:\n"), start.find("\ndata:\n"));
  if (piece.size() < large || output.tracer || cut == std::string_view::npos || number >= most_documents) return {path};
  const std::string_view head_text = piece.substr(0, cut);
  const std::string_view tail_text = piece.substr(cut + 1);
  if (head_text.starts_with('{') || contains(head_text, "\n{") || contains(head_text, "\n...")) return {path};

  const SourcePtr head = output.to_source(path, head_text);
  Value document = parse_fields(*head);
  if (document.position().column != 1 || document.position_of("apiVersion").column != 1) return {path};
  ParsedTail tail = (*chart.tails.lock())[{path, number}];
  if (!tail.source || tail.source->text().size() != tail_text.size() + 1 ||
      !tail.source->text().starts_with(tail_text)) {
    tail.source = output.to_source(path, tail_text);
    tail.fields = parse_fields(*tail.source);
    (*chart.tails.lock())[{path, number}] = tail;
  }
  const size_t fields = document.size() + tail.fields.size();
  for (const Entry& entry : tail.fields.entries()) document.set(entry);
  if (tail.fields.empty() || document.size() != fields) return {path};
  return {path, output.to_source(path, piece, {head, tail.source}), {document}};
}

bool keeps_hook(const Value& events, const Options& options, Diagnostics& warnings) {
  bool is_test = false;
  for (const std::string_view written : split(events.text(), ',')) {
    const std::string event = to_lower(trim(written));
    if (std::ranges::count(hook_events, event) == 0) {
      warnings.push_back(warning_at("unknown-hook", events.position(),
                                    "Helm knows no hook \"{}\", and leaves this object out", event));
      return false;
    }
    is_test = is_test || event.starts_with("test");
  }
  return !options.skip_hooks && !(options.skip_tests && is_test);
}

/// Helm trims what it prints before the hooks, which shows if that ends in a block of text.
void trim_last(Manifest& manifest) {
  const std::string_view text = manifest.source->text();
  const std::string_view kept = trim_end(text);
  if (kept.size() + 1 == text.size()) return;
  const bool only_breaks = text.find_first_not_of('\n', kept.size()) == std::string_view::npos;
  if (only_breaks && !contains(text, "+\n")) return;
  const auto origin = [whole = manifest.source](int line, int column) { return whole->position(line, column); };
  manifest.source = Source::make(manifest.path, std::string(kept) + '\n', origin);
  manifest.documents = parse_documents(*manifest.source);
}

}  // namespace

std::vector<Value> parse_documents(const Source& source, Diagnostics* warnings) {
  std::vector<Value> documents = parse_yaml_documents(source, {.repeated_keys = warnings});
  std::erase_if(documents, std::mem_fn(&Value::is_null));
  for (const Value& document : documents) {
    if (!document.is_map()) throw Error(document.position(), "expected an object, not {}", describe(document.kind()));
  }
  return documents;
}

void add_manifests(const Chart& chart, const std::string& path, const gotemplate::Output& output,
                   const Options& options, std::vector<Manifest>& manifests, Diagnostics& warnings) {
  size_t number = 0;
  for (const std::string_view piece : split_documents(output.text)) {
    if (std::max(number, manifests.size()) == max_documents) {
      const SourcePtr one_too_many = output.to_source(path, piece);
      throw Error(one_too_many->position(1, 1), "the chart prints more than {} documents", max_documents);
    }
    Manifest manifest = parse_with_known_tail(chart, path, number++, output, piece);
    if (!manifest.source) {
      manifest.source = output.to_source(path, piece);
      manifest.documents = parse_documents(*manifest.source, &warnings);
    }
    const Value* events =
        manifest.documents.empty() ? nullptr : manifest.documents[0]["metadata"]["annotations"].find("helm.sh/hook");
    manifest.is_hook = events != nullptr;
    if (!manifest.is_hook || keeps_hook(*events, options, warnings)) manifests.push_back(std::move(manifest));
  }
}

void sort_manifests(std::vector<Manifest>& manifests) {
  std::vector<std::tuple<bool, ptrdiff_t, std::string_view, std::string_view, size_t>> order;
  for (const Manifest& manifest : manifests) {
    const std::string_view kind = manifest.documents.empty() ? "" : manifest.documents[0]["kind"].text();
    order.emplace_back(manifest.is_hook, std::ranges::find(install_order, kind) - install_order, kind, manifest.path,
                       order.size());
  }
  std::ranges::sort(order);
  std::vector<Manifest> sorted;
  sorted.reserve(order.size());
  for (const auto& key : order) sorted.push_back(std::move(manifests[std::get<size_t>(key)]));
  manifests = std::move(sorted);
  const auto hooks = std::ranges::find_if(manifests, &Manifest::is_hook);
  if (hooks != manifests.begin()) trim_last(*std::prev(hooks));
}

std::vector<Value> Release::objects() const {
  std::vector<Value> all;
  for (const Manifest& manifest : manifests) {
    for (const Value& document : manifest.documents) collect_objects(document, all);
  }
  return all;
}

std::string Release::text() const {
  std::string plain;
  std::string hooks;
  for (const Manifest& manifest : manifests) {
    (manifest.is_hook ? hooks : plain)
        .append("---\n# Source: ")
        .append(manifest.path)
        .append("\n")
        .append(manifest.source->text());
  }
  plain.resize(trim_end(plain).size());
  return std::move(plain.append("\n").append(hooks));
}

}  // namespace drover::render::helm
