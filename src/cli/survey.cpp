#include "cli/survey.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "sync/cluster_facts.hpp"
#include "sync/hub_questions.hpp"
#include "sync/hub_reader.hpp"
#include "sync/site_plan.hpp"

namespace drover::cli {
namespace {

namespace fs = std::filesystem;

/// The nearest one from the working directory up to the root of its checkout.
fs::path find_configuration() {
  const fs::path root = source::find_checkout(fs::current_path());
  for (fs::path folder = fs::current_path();; folder = folder.parent_path()) {
    if (fs::exists(folder / ".drover.yaml")) return (folder / ".drover.yaml").lexically_relative(fs::current_path());
    if (root.empty() || folder == root || folder == folder.parent_path()) return {};
  }
}

net::Task<Value> read_crd(std::shared_ptr<sync::Session> session, GroupKind kind) {
  const std::optional<kube::Resource> resource = co_await session->discovery.find_any(kind);
  if (!resource || kind.group.empty()) co_return Value();
  co_return co_await session->client.find(kube::definitions().path("", resource->plural + "." + kind.group));
}

/// Asks each cluster once for each kind.
auto crd_reader(sync::Sessions& sessions) {
  using Known = std::map<std::pair<std::string, GroupKind>, Value>;
  return [&sessions, bridge = net::Bridge(), known = std::make_shared<Guarded<Known>>()](const fleet::Cluster& cluster,
                                                                                         const GroupKind& kind) {
    const Known::key_type key(cluster.id(), kind);
    if (const auto read = known->lock(); read->contains(key)) return read->at(key);
    const Value crd = bridge.run<Value>([&] { return read_crd(sessions.open(cluster), kind); });
    return known->lock()->try_emplace(key, crd).first->second;
  };
}

}  // namespace

Survey::Survey(const CommonOptions& common, source::RepositoryOptions sources)
    : repositories(std::move(sources)),
      inputs(read_inputs(common, repositories)),
      common_(common),
      options_{.hub_namespace = common.hub_namespace, .wanted = cluster_filter(common)} {
  if (common.checks == Checks::None) return;
  configuration_file_ = common.configuration.empty() ? find_configuration() : fs::path(common.configuration);
  if (!configuration_file_.empty())
    silencer_ = check::Silencer(*Source::make(configuration_file_, read_file(configuration_file_)));
  for (const std::string& path : common.schemas) {
    const Outcome<render::Rendered> read = render::render_path(path, {.recurse = true, .repositories = &repositories});
    if (!read.value) throw Error(*std::ranges::find(read.diagnostics, Severity::Error, &Diagnostic::severity));
    const size_t before = inspection_options_.crds.size();
    std::ranges::copy_if(read.value->objects, std::back_inserter(inspection_options_.crds), schema::is_crd);
    if (inspection_options_.crds.size() == before)
      throw Error({}, "--schemas: {} holds no CustomResourceDefinition", path);
    schema_sources_.insert(schema_sources_.end(), read.value->sources.begin(), read.value->sources.end());
  }
}

void Survey::expand_offline(Time now) {
  options_.now = now;
  inspection_options_.stands_in_for_sync = true;
  options_.prepare = [&flags = common_.rendering](const fleet::Target& target, render::Request& request) {
    // The hub's secret key is out of reach. A public one, and a stopped clock, keep charts the same from run to run.
    request.now = std::chrono::sys_days(std::chrono::year(2000) / 1 / 1);
    const std::string_view declared = target.cluster.managed_cluster["status"]["version"]["kubernetes"].text();
    const std::string version(flags.kube_version.empty() ? declared : flags.kube_version);
    if (version.empty() && flags.api_versions.empty()) return;
    request.capabilities = [&flags, version] { return render::Capabilities{version, to_list(flags.api_versions)}; };
  };
  expand();
}

net::Task<> Survey::expand_live(sync::Sessions& sessions) {
  sync::Session& hub = sessions.hub();
  net::Scope reading;
  reading.spawn(read_key(hub));
  context = co_await sync::read_hub(hub.client, hub.discovery, common_.hub_namespace);
  co_await reading.join();

  options_.now = current_time();
  options_.prepare = [&sessions, bridge = net::Bridge()](const fleet::Target& target, render::Request& request) {
    sync::connect_render(request, target, bridge,
                         [&sessions, cluster = target.cluster] { return sessions.open(cluster); });
  };
  options_.read_hub = sync::hub_reader_for(hub.client);
  options_.ask_hub = [&hub, bridge = net::Bridge()](const fleet::site::Questions& questions) {
    return bridge.run<fleet::site::Answers>([&] { return sync::ask_hub(hub, questions); });
  };
  inspection_options_.stands_in_for_sync = common_.checks == Checks::Alone;
  // Before a sync, the API server itself judges the kinds that the cluster defines.
  if (common_.checks == Checks::Alone) inspection_options_.ask_cluster = crd_reader(sessions);
  co_await net::offload([this] {
    expand();
    return true;
  });
}

net::Task<> Survey::read_key(sync::Session& hub) {
  random_key = co_await sync::read_random_key(hub.client);
  key_is_new = random_key.empty();
  if (key_is_new) random_key = random_bytes(32);
}

void Survey::expand() {
  render::RendererOptions rendering = renderer_options(common_, random_key);
  rendering.lints = common_.checks != Checks::None;
  rendering.past_errors = common_.checks == Checks::Alone;
  render::Renderer& renderer = renderer_.emplace(repositories, std::move(rendering));
  if (common_.checks != Checks::None) {
    options_.render_for_hub = [this](const render::Request& request) {
      return check::render_hub_objects(check::render_of(*renderer_, request), common_.checks == Checks::Alone);
    };
  }
  expansion = fleet::expand(inputs.hub, context, repositories, renderer, options_);
  if (common_.checks != Checks::None)
    inspection = check::inspect(expansion, inputs.given, renderer, options_, inspection_options_);

  silence(inputs.diagnostics);
  silence(expansion.diagnostics);
  if (!inputs.diagnostics.empty() || !expansion.diagnostics.empty()) {
    const check::SecretValues secrets = secret_values();
    for (Diagnostic& diagnostic : inputs.diagnostics) secrets.hide(diagnostic.location);
    for (Diagnostic& diagnostic : expansion.diagnostics) secrets.hide(diagnostic.location);
  }
  if (common_.checks != Checks::BeforeSync) return;
  check::stop_faulty_applications(expansion);
  if (inspection.given_is_sound) return;
  inputs.others.clear();
  inputs.complete = false;
}

void Survey::silence(Diagnostics& diagnostics) {
  const fs::path folder =
      fs::absolute(configuration_file_.empty() ? "." : configuration_file_).parent_path().lexically_normal();
  silenced += std::erase_if(diagnostics, [&](const Diagnostic& diagnostic) {
    const fs::path file = (fs::current_path() / diagnostic.location.file).lexically_normal();
    return is_silenced(diagnostic) || silencer_.silences(diagnostic, file.lexically_relative(folder).string());
  });
  std::ranges::for_each(diagnostics, check::note_unknown_rules);
}

check::SecretValues Survey::secret_values() const {
  check::SecretValues secrets;
  for (const check::Given& path : inputs.given) secrets.add(path.rendered.objects);
  for (const fleet::ExpandedApplication& one : expansion.applications) {
    if (one.rendered.value) secrets.add(one.rendered.value->objects);
  }
  return secrets;
}

Outcome<render::Rendered> Survey::trace(const fleet::Target& target) {
  return check::render_of(*renderer_, fleet::request_for(target, options_))(true);
}

Diagnostics Survey::diagnostics() const {
  Diagnostics all = inputs.diagnostics;
  append(all, expansion.diagnostics);
  return all;
}

}  // namespace drover::cli
