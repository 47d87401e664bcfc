#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/remote/app.hpp"
#include "cli/terminal.hpp"
#include "fleet/holds.hpp"
#include "kube/kubeconfig.hpp"
#include "sync/hub_reader.hpp"
#include "value/json.hpp"

namespace drover::cli {
namespace {

using fleet::HubKind;

struct HoldFlags {
  std::vector<std::string> applications;
  bool fleet = false;
  std::string reason;
  Duration lasts{};
  std::string until;
};

/// The hub's objects that can carry a hold.
class Carriers {
 public:
  explicit Carriers(const CommonOptions& common)
      : common_(common), hub_(kube::Kubeconfig::load(common.kubeconfig).connection(common.context)) {
    objects_ = net::run(sync::read_hub(hub_, discovery_, common.hub_namespace));
  }

  /// All are found before any is changed. A cluster may have two.
  std::vector<Value> named(const HoldFlags& flags) {
    std::vector<Value> found;
    found.reserve(flags.applications.size());
    for (const std::string& name : flags.applications) found.push_back(application(name));
    const fleet::Clusters clusters(objects_, common_.hub_namespace);
    for (const std::string& name : common_.clusters) {
      const fleet::Cluster* cluster = clusters.named(name);
      const std::vector<Value> carriers =
          cluster == nullptr ? std::vector<Value>() : fleet::carriers_of(*cluster, objects_);
      if (carriers.empty()) throw Error({}, "no ManagedCluster or cluster Secret has the name {}", name);
      found.insert(found.end(), carriers.begin(), carriers.end());
    }
    if (flags.fleet) found.push_back(fleet_carrier());
    return found;
  }

  std::vector<fleet::Hold> holds() {
    std::vector<Value> all = objects_.all(HubKind::Application);
    for (const HubKind kind : {HubKind::ManagedCluster, HubKind::Secret, HubKind::ConfigMap})
      std::ranges::move(objects_.all(kind), std::back_inserter(all));
    std::vector<fleet::Hold> holds;
    for (const Value& object : all) {
      const std::optional<fleet::Hold> hold = fleet::hold_on(object, current_time());
      if (hold && std::ranges::count(holds, *hold) == 0) holds.push_back(*hold);
    }
    return holds;
  }

  Value patch(const Value& object, const Value& changes) {
    const kube::Resource resource = resource_of(*fleet::hub_kind(object));
    if (uid_of(object).empty()) net::run(hub_.create(resource.path(namespace_of(object)), object));
    return net::run(hub_.patch(resource.path_of(object), kube::Patch::Merge, changes));
  }

 private:
  kube::Resource resource_of(HubKind kind) {
    const auto collection = net::run(sync::find_collection(discovery_, kind, common_.hub_namespace));
    if (!collection) throw Error({}, "the hub stores no {}: annotate it in its file", fleet::type_of(kind).kind);
    return collection->resource;
  }

  Value application(const std::string& name) {
    const std::vector<std::string_view> parts = split(name, '/');
    const std::string_view ns = parts.size() > 1 ? parts.front() : std::string_view(common_.hub_namespace);
    Value object = net::run(hub_.find(resource_of(HubKind::Application).path(ns, parts.back())));
    if (parts.size() > 2 || kind_of(object) != "Application")
      throw Error({}, "the namespace {} has no Application {}", ns, parts.back());
    return object;
  }

  Value fleet_carrier() const {
    const std::string& ns = common_.hub_namespace;
    if (const Value* stored = objects_.find(HubKind::ConfigMap, ns, fleet::fleet_hold_carrier)) return *stored;
    return Value::map({{"apiVersion", "v1"},
                       {"kind", "ConfigMap"},
                       {"metadata", Value::map({{"name", fleet::fleet_hold_carrier}, {"namespace", ns}})}});
  }

  const CommonOptions& common_;
  kube::Client hub_;
  kube::Discovery discovery_{hub_};
  fleet::HubObjects objects_;
};

bool names_nothing(const CommonOptions& common, const HoldFlags& flags) {
  return flags.applications.empty() && common.clusters.empty() && !flags.fleet;
}

std::optional<Time> expiry_of(const HoldFlags& flags) {
  const bool has_length = flags.lasts != Duration();
  if (has_length && !flags.until.empty()) throw Error({}, "give --for or --until, not both");
  if (has_length) return current_time() + std::chrono::ceil<std::chrono::seconds>(flags.lasts);
  if (flags.until.empty()) return std::nullopt;
  const std::optional<Time> until = parse_time(flags.until);
  if (!until) throw Error({}, "--until takes a time such as 2030-01-31T18:00:00Z");
  if (*until <= current_time()) throw Error({}, "--until: {} has passed", format_time(*until));
  return until;
}

void show(const std::vector<fleet::Hold>& holds, Format format) {
  Value entries = Value::list();
  for (const fleet::Hold& hold : holds) {
    entries.push_back(Value::map({{"reason", hold.reason},
                                  {"subject", hold.subject},
                                  {"until", hold.until ? Value(format_time(*hold.until)) : Value()}}));
    if (format == Format::Text) print(printable(hold.describe()) + "\n");
  }
  if (format == Format::Json) return print(to_json(entries, "  ") + "\n");
  if (holds.empty()) print("Nothing is on hold.\n");
}

/// The Application's own hold, after a call to its route.
std::optional<fleet::Hold> call_for_hold(remote::Client& client, std::string_view method, const std::string& name,
                                         const Value& body = {}) {
  const remote::AppName app(name, "");
  const std::string path = fmt::format("/api/drover/v1/applications/{}/hold", net::url_escape(app.name));
  Value request = body;
  if (!app.ns.empty()) request.set("namespace", app.ns);
  const Value answer = body.is_null() ? client.call(method, path, request) : client.call(method, path, {}, request);
  for (const Value& item : answer["items"].items()) {
    if (item["isOwn"].boolean())
      return fleet::Hold{item["subject"].string(), item["reason"].string(), parse_time(item["until"].text())};
  }
  return std::nullopt;
}

/// After a login it must not turn to the kubeconfig unasked, since that may be another hub's.
bool goes_through_api(remote::Client& client, const HoldFlags& flags) {
  if (!client.is_remote()) return false;
  if (!flags.applications.empty() && client.common.clusters.empty() && !flags.fleet) return true;
  throw Error(Diagnostic{.message = "through a login, only named Applications are held and released",
                         .hint = "--core works through the hub's kubeconfig"});
}

int hold(const CommonOptions& common, const HoldFlags& flags) {
  const std::optional<Time> until = expiry_of(flags);
  remote::Client client(common);
  const bool is_remote = goes_through_api(client, flags);
  if (names_nothing(common, flags)) {
    if (until || !flags.reason.empty()) throw Error({}, "say what to hold: an Application, --cluster NAME or --fleet");
    show(Carriers(common).holds(), common.format);
    return 0;
  }
  if (trim(flags.reason).empty()) throw Error({}, "a hold needs a --reason, for whoever meets it");
  std::vector<fleet::Hold> placed;
  if (is_remote) {
    for (const std::string& name : flags.applications) call_for_hold(client, "GET", name);
    for (const std::string& name : flags.applications) {
      Value request = Value::map({{"reason", flags.reason}});
      if (until) request.set("duration", fmt::format("{}s", (*until - current_time()).count()));
      if (const std::optional<fleet::Hold> one = call_for_hold(client, "PUT", name, request)) placed.push_back(*one);
    }
    show(placed, common.format);
    return 0;
  }
  Carriers carriers(common);
  for (const Value& object : carriers.named(flags)) {
    const std::optional<fleet::Hold> one =
        fleet::hold_on(carriers.patch(object, fleet::hold_patch(flags.reason, until)), Time());
    if (one && std::ranges::count(placed, *one) == 0) placed.push_back(*one);
  }
  show(placed, common.format);
  return 0;
}

int release(const CommonOptions& common, const HoldFlags& flags) {
  if (names_nothing(common, flags)) throw Error({}, "say what to release: an Application, --cluster NAME or --fleet");
  std::set<std::string> released;
  const auto note = [&](const fleet::Hold& one) {
    if (released.insert(one.subject).second) print(printable(fmt::format("Released {}.", one.subject)) + "\n");
  };
  if (remote::Client client(common); goes_through_api(client, flags)) {
    for (const std::string& name : flags.applications) {
      const std::optional<fleet::Hold> one = call_for_hold(client, "GET", name);
      call_for_hold(client, "DELETE", name);
      if (one) note(*one);
    }
  } else {
    Carriers carriers(common);
    for (const Value& object : carriers.named(flags)) {
      const std::optional<fleet::Hold> one = fleet::hold_on(object, Time());
      if (!one) continue;
      carriers.patch(object, fleet::release_patch());
      note(*one);
    }
  }
  if (released.empty()) print("There was no such hold. `drover hold` lists them.\n");
  return 0;
}

Flags subject_flags(HoldFlags& flags) {
  return {{"APPLICATION", &flags.applications, "", "Applications, as NAME or NAMESPACE/NAME. --cluster names clusters"},
          {"--fleet", &flags.fleet, "", "Every Application"}};
}

}  // namespace

Command hold_command(CommonOptions& common) {
  const auto flags = std::make_shared<HoldFlags>();
  const Flags own{{"--reason", &flags->reason, "TEXT", "Why"},
                  {"--for", &flags->lasts, "", "How long it lasts [until it is released]"},
                  {"--until", &flags->until, "TIME", "When it ends, in RFC 3339"}};
  return {.name = "hold",
          .summary = "Stop automatic syncs of Applications, clusters or the fleet; or list the holds",
          .flags = subject_flags(*flags) + own,
          .run = [&common, flags] { return hold(common, *flags); },
          .uses_api = true};
}

Command release_command(CommonOptions& common) {
  const auto flags = std::make_shared<HoldFlags>();
  return {.name = "release",
          .summary = "End a hold",
          .flags = subject_flags(*flags),
          .run = [&common, flags] { return release(common, *flags); },
          .formats = {Format::Text},
          .uses_api = true};
}

}  // namespace drover::cli
