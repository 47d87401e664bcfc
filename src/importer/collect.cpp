#include "importer/collect.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "base/text.hpp"
#include "importer/authorship.hpp"
#include "importer/defaults.hpp"
#include "kube/discovery.hpp"
#include "object/secret.hpp"
#include "object/selector.hpp"
#include "sync/guards.hpp"
#include "sync/lock_policy.hpp"
#include "sync/takeover.hpp"
#include "sync/tracking.hpp"

namespace drover::importer {
namespace {

/// Records of what happened, machines, and OpenShift's second names for Kubernetes' objects.
bool is_never_declared(const GroupKind& type) {
  static const std::set<std::string_view> groups{"authorization.openshift.io", "coordination.k8s.io", "events.k8s.io",
                                                 "oauth.openshift.io", "project.openshift.io"};
  return groups.contains(type.group) || type.is("", "Event") || type.is("", "Node") ||
         type.is("certificates.k8s.io", "CertificateSigningRequest") || type.is("storage.k8s.io", "CSINode") ||
         type.is("storage.k8s.io", "VolumeAttachment") || type.is("image.openshift.io", "ImageTag") ||
         type.is("image.openshift.io", "ImageStreamTag");
}

/// The server tracks no changes to an object that was made without fields, as a namespace's default account is.
bool is_customised_account(const Value& object, const Authorship& authorship) {
  if (kind_of(object) != "ServiceAccount") return false;
  const Value written = authorship.authored();
  const bool is_known = object["metadata"]["managedFields"].empty() || !authorship.authors().empty();
  return is_known && !authorship.is_controller_made() &&
         (!written["imagePullSecrets"].empty() || written.contains("automountServiceAccountToken") ||
          !annotations_of(written).empty() || !labels_of(written).empty());
}

bool is_made_by_cluster(const Value& object, const Authorship& authorship) {
  return !object["metadata"]["ownerReferences"].empty() || authorship.is_controller_made() ||
         (sync::is_furniture(ObjectId::of(object)) && !authorship.is_exact() &&
          !is_customised_account(object, authorship)) ||
         (is_secret(object) && object["type"].text().starts_with("helm.sh/release"));
}

std::string qualified_name(const kube::Resource& resource) {
  return resource.type.group.empty() ? resource.plural : resource.plural + "." + resource.type.group;
}

/// As for kubectl, Kubernetes' core kind wins over others of its name.
kube::Resource find_kind(const std::vector<kube::Resource>& served, const std::string& word) {
  const std::string lower = to_lower(word);
  const std::string_view name = std::string_view(lower).substr(0, lower.find('.'));
  std::vector<kube::Resource> found;
  std::vector<std::string> spellings;
  std::vector<std::string_view> known;
  for (const kube::Resource& resource : served) {
    known.push_back(resource.plural);
    if (name != resource.plural && name != to_lower(resource.type.kind)) continue;
    if (name != lower && lower.substr(name.size() + 1) != resource.type.group) continue;
    if (resource.type.group.empty()) return resource;
    found.push_back(resource);
    spellings.push_back(qualified_name(resource));
  }
  if (found.size() == 1) return found.front();
  if (!found.empty()) throw Error({}, "--kind {} could be any of {}", word, fmt::join(spellings, ", "));
  const std::string_view close = nearest(name, known);
  throw Error(Diagnostic{.message = fmt::format("--kind {}: the cluster serves no such kind", word),
                         .hint = close.empty() ? "" : fmt::format("did you mean {}?", close)});
}

class Collector {
 public:
  Collector(kube::Client& client, bool with_secrets) : client_(client), with_secrets_(with_secrets) {}

  net::Task<Import> from(Selection selection) {
    Selector::parse(selection.labels);
    for (const std::string& ns : selection.namespaces) {
      if (!is_dns_subdomain(ns)) throw Error({}, "\"{}\" cannot be a namespace's name", ns);
    }
    const std::vector<kube::Resource> resources = co_await choose_kinds(selection);
    co_await net::for_each(resources, [&](const kube::Resource& resource) { return list(resource, selection); });
    for (const std::string& ns : selection.namespaces) {
      if (inhabited_.contains(ns) || !(co_await client_.find(kube::namespaces().path("", ns))).is_null()) continue;
      throw Error({}, "cluster {} has no namespace {}", client_.connection().name, ns);
    }
    co_return co_await finish();
  }

  net::Task<Import> from(TerraformState state) {
    result_.left_out = std::move(state.left_out);
    co_await net::for_each(state.entries, [this](const StateEntry& entry) { return read(entry); });
    co_return co_await finish();
  }

 private:
  net::Task<std::vector<kube::Resource>> choose_kinds(const Selection& selection) {
    const kube::Discovery::Catalog catalog = co_await discovery_.catalog();
    std::vector<kube::Resource> served;
    std::set<GroupKind> seen;
    for (const kube::Resource& resource : catalog.resources) {
      if (resource.collectable && seen.insert(resource.type).second) served.push_back(resource);
    }
    if (!selection.kinds.empty()) {
      std::vector<kube::Resource> named;
      named.reserve(selection.kinds.size());
      for (const std::string& kind : selection.kinds) {
        const std::string word = co_await spell_out(served, kind);
        named.push_back(find_kind(served, word));
      }
      co_return named;
    }
    for (const std::string& api : catalog.failed) result_.left_out.push_back({"all of " + api, "it does not answer"});
    std::erase_if(served, [&](const kube::Resource& resource) {
      const bool fits = selection.namespaces.empty() || resource.namespaced || resource.type.is("", "Namespace");
      return !fits || is_never_declared(resource.type);
    });
    co_return served;
  }

  /// The kind that a short name such as "cm" stands for. Any other word stays as it is.
  net::Task<std::string> spell_out(const std::vector<kube::Resource>& served, std::string word) {
    const std::string lower = to_lower(word);
    std::set<std::string> paths;
    for (const kube::Resource& resource : served) {
      if (contains(word, ".") || lower == resource.plural || lower == to_lower(resource.type.kind)) co_return word;
      paths.insert((resource.type.group.empty() ? "/api/" : "/apis/") + resource.api_version());
    }
    for (const std::string& path : paths) {
      const Value listed = co_await client_.find(path);
      for (const Value& resource : listed["resources"].items()) {
        if (!lists(resource["shortNames"], lower)) continue;
        const std::string_view version = listed["groupVersion"].text();
        const size_t slash = version.find('/');
        co_return slash == std::string_view::npos
            ? resource["name"].string()
            : fmt::format("{}.{}", resource["name"].text(), version.substr(0, slash));
      }
    }
    co_return word;
  }

  net::Task<> list(const kube::Resource& resource, const Selection& selection) {
    std::vector<std::string> scopes = selection.namespaces;
    if (scopes.empty()) scopes.emplace_back();
    for (const std::string& ns : scopes) {
      if (!ns.empty() && resource.type.is("", "Namespace")) {
        const Value object = co_await client_.find(resource.path("", ns));
        if (!object.is_null() && Selector::parse(selection.labels).matches(labels_of(object))) sift(resource, object);
        continue;
      }
      co_await client_.list(resource, {.ns = ns, .labels = selection.labels},
                            [&](const Value& object) { sift(resource, object); });
    }
  }

  void sift(const kube::Resource& resource, const Value& object) {
    if (!seen_.insert(ObjectId::of(object)).second) return;
    inhabited_.emplace(namespace_of(object));
    const Authorship authorship(object);
    if (is_made_by_cluster(object, authorship)) {
      ++result_.controller_made;
    } else {
      take(resource, object, authorship);
    }
  }

  net::Task<> read(const StateEntry& entry) {
    const auto resource = co_await discovery_.find_any(entry.id.type, entry.version);
    Value object;
    if (resource)
      object = co_await client_.find(resource->path(entry.id.ns.empty() ? "default" : entry.id.ns, entry.id.name));
    if (object.is_null()) {
      result_.left_out.push_back({entry.address, fmt::format("this cluster has no {}", to_string(entry.id))});
    } else if (!entry.uid.empty() && entry.uid != uid_of(object)) {
      result_.left_out.push_back(
          {entry.address, fmt::format("this cluster's {} is not the one that Terraform made", to_string(entry.id))});
    } else if (seen_.insert(ObjectId::of(object)).second) {
      take(*resource, object, Authorship(object, entry.manager));
    }
  }

  /// Empty if nothing speaks against it.
  std::string objection_to(const Value& object) const {
    if (const std::string owner = sync::owner_of(object); !owner.empty()) {
      return fmt::format("it belongs to Application {}", owner);
    }
    if (is_terminating(object)) return "it is being deleted";
    if (annotations_of(object).contains("helm.sh/hook") || annotations_of(object).contains("argocd.argoproj.io/hook")) {
      return "it is a hook";
    }
    if (std::ranges::count(sync::lock_policies(), ObjectId::of(object), ObjectId::of) > 0) return "drover installs it";
    return is_secret(object) && !with_secrets_ ? "Secrets are written only with --with-secrets" : "";
  }

  void take(const kube::Resource& resource, const Value& object, const Authorship& authorship) {
    const ObjectId id = ObjectId::of(object);
    if (std::string objection = objection_to(object); !objection.empty()) {
      return result_.left_out.push_back({to_string(id), std::move(objection)});
    }
    Value manifest = authorship.authored();
    manifest = without_defaults(authorship.is_exact() ? manifest : without_assigned_fields(manifest));
    std::vector<std::string> unknown;
    std::ranges::copy_if(authorship.authors(), std::back_inserter(unknown), [](const std::string& manager) {
      return !sync::is_delivery_tool(manager) && manager != kube::field_manager;
    });
    if (!unknown.empty()) {
      manifest.edit("metadata")
          .edit("annotations")
          .set(sync::takes_over_annotation, fmt::to_string(fmt::join(unknown, ",")));
    }
    // Each custom kind has a dot in its group.
    if (contains(resource.type.group, ".")) definitions_[id.type].first = qualified_name(resource);
    manifests_[id] = std::move(manifest);
  }

  net::Task<> read_definition(const std::string& name, Value& definition) {
    try {
      definition = co_await client_.find(kube::definitions().path("", name));
    } catch (const kube::ApiError& error) {
      // Who may read only a namespace gets manifests that are just as right, with a custom kind's defaults in them.
      if (error.code != 403) throw;
    }
  }

  net::Task<Import> finish() {
    co_await net::for_each(definitions_,
                           [this](auto& entry) { return read_definition(entry.second.first, entry.second.second); });
    for (auto& [id, manifest] : manifests_) {
      for (const Value& version : definitions_[id.type].second["spec"]["versions"].items()) {
        if (version["name"] != version_of(manifest)) continue;
        manifest = without_schema_defaults(manifest, version["schema"]["openAPIV3Schema"]);
      }
      result_.manifests.push_back(std::move(manifest));
    }
    std::ranges::sort(result_.left_out, {}, &LeftOut::what);
    co_return std::move(result_);
  }

  kube::Client& client_;
  kube::Discovery discovery_{client_};
  bool with_secrets_;
  std::set<ObjectId> seen_;
  std::set<std::string, std::less<>> inhabited_;
  std::map<ObjectId, Value> manifests_;
  std::map<GroupKind, std::pair<std::string, Value>> definitions_;  ///< each one's name and, once read, itself
  Import result_;
};

}  // namespace

net::Task<Import> import_selection(kube::Client& client, Selection selection, bool with_secrets) {
  co_return co_await Collector(client, with_secrets).from(std::move(selection));
}

net::Task<Import> import_state(kube::Client& client, TerraformState state, bool with_secrets) {
  co_return co_await Collector(client, with_secrets).from(std::move(state));
}

}  // namespace drover::importer
