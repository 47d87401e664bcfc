#include <algorithm>

#include "fleet/remote_sources.hpp"
#include "render/kustomize/kustomize.hpp"
#include "server/argo/rendering.hpp"
#include "server/argo/repository_secret.hpp"
#include "server/argo/service.hpp"
#include "source/path.hpp"
#include "source/semver.hpp"
#include "source/tree_reader.hpp"
#include "value/patch.hpp"
#include "value/yaml.hpp"

// What a form offers to choose from, for a repository that need not have a Secret.
namespace drover::server::argo {
namespace {

using source::FileKind;

/// The address, with the project only if that has a Secret of its own for it.
source::Address permitted(const Context& context, const Call& call, source::Address address) {
  const std::vector<RepositorySecret> all = RepositorySecret::all(context.mirror, RepositorySecret::repository);
  const auto is_own = [&](const RepositorySecret& one) {
    return one.project == address.project && one.is_at(address.url);
  };
  if (std::ranges::none_of(all, is_own)) address.project.clear();
  call.require(RepositorySecret{{}, address.url, address.project}.right_to("get"));
  if (!is_own_machine(call)) context.mirror.repositories()->require_remote(address);
  return address;
}

/// Reading files takes the right to deliver them.
void require_use(const Context& context, const Call& call, const source::Address& address) {
  const std::string project = call.input["appProject"].text().empty() ? "default" : call.input["appProject"].string();
  const std::string object = fmt::format("{}/{}", project, call.input["appName"].text());
  if (!call.caller.may({"applications", "update", object})) call.require({"applications", "create", object});
  if (!rules_of(context.mirror, project).allows_repository(address.url)) {
    throw Failure(Code::PermissionDenied, "the project {} does not allow this repository", project);
  }
}

net::Task<source::Contents> contents_of(Context& context, const Call& call, std::string chart) {
  const source::Address address = permitted(
      context, call,
      {.url = call.input["repo"].string(), .chart = std::move(chart), .project = call.input["appProject"].string()});
  const auto read = [repositories = context.mirror.repositories(), address] { return repositories->contents(address); };
  co_return co_await with_repositories(context.mirror, {address.url}, Freshness::Now, read);
}

net::Task<Message> references(Context& context, Call& call) {
  const source::Contents contents = co_await contents_of(context, call, "");
  co_return Value::map({{"branches", to_list(contents.branches)}, {"tags", to_list(contents.tags)}});
}

net::Task<Message> charts(Context& context, Call& call) {
  source::Contents contents = co_await contents_of(context, call, "*");
  Value found = Value::list();
  for (auto& [name, versions] : contents.charts) {
    std::ranges::stable_sort(versions, [](const std::string& left, const std::string& right) {
      return source::Version::parse(right) < source::Version::parse(left);
    });
    found.push_back(Value::map({{"name", name}, {"versions", to_list(versions)}}));
  }
  co_return Value::map({{"items", found}});
}

/// "" for a folder with nothing to deliver.
std::string_view type_of(source::TreeReader& files, const std::string& folder) {
  if (render::kustomize::is_kustomization(files, folder)) return "Kustomize";
  if (files.kind(source::child_path(folder, "Chart.yaml")) == FileKind::File) return "Helm";
  const auto is_manifest = [](const source::FolderEntry& entry) {
    return entry.kind == FileKind::File && !entry.name.starts_with('.') &&
           (entry.name.ends_with(".yaml") || entry.name.ends_with(".yml") || entry.name.ends_with(".jsonnet"));
  };
  return std::ranges::any_of(files.list(folder), is_manifest) ? "Directory" : "";
}

void find_applications(source::TreeReader& files, const std::string& folder, Value& found, int depth = 0) {
  constexpr int deepest = 32;
  constexpr size_t most = 20'000;
  if (depth > deepest || found.size() == most) return;
  const std::string_view type = type_of(files, folder);
  if (!type.empty()) found.push_back(Value::map({{"path", folder.empty() ? "." : folder}, {"type", type}}));
  for (const source::FolderEntry& entry : files.list(folder)) {
    const bool is_part =
        type == "Helm" && (entry.name == "templates" || entry.name == "charts" || entry.name == "crds");
    if (entry.kind != FileKind::Folder || entry.name.starts_with('.') || is_part) continue;
    // A submodule that cannot be fetched offers nothing.
    attempt({}, [&](Diagnostics&) {
      return find_applications(files, source::child_path(folder, entry.name), found, depth + 1), true;
    });
  }
}

net::Task<Message> applications(Context& context, Call& call) {
  const source::Address address = permitted(context, call,
                                            {.url = call.input["repo"].string(),
                                             .revision = call.input["revision"].string(),
                                             .project = call.input["appProject"].string()});
  require_use(context, call, address);
  const auto read = [repositories = context.mirror.repositories(), address] {
    source::TreeReader files(repositories->open(address).tree);
    Value found = Value::list();
    find_applications(files, "", found);
    return Value::map({{"items", found}});
  };
  co_return co_await with_repositories(context.mirror, {address.url}, Freshness::Now, read);
}

void add_parameters(const Value& node, const std::string& name, Value& parameters) {
  for (const auto& [key, value] : node.entries())
    add_parameters(value, (name.empty() ? "" : name + ".") + key.string(), parameters);
  for (size_t index = 0; index < node.items().size(); ++index) {
    add_parameters(node.items()[index], fmt::format("{}[{}]", name, index), parameters);
  }
  if (!node.is_map() && !node.is_list() && !name.empty())
    parameters.push_back(Value::map({{"name", name}, {"value", scalar_text(node)}}));
}

Value describe_chart(source::TreeReader& files, const std::string& folder) {
  Value chart =
      Value::map({{"name", parse_yaml(*files.read(source::child_path(folder, "Chart.yaml")))["name"].text()}});
  for (const source::FolderEntry& entry : files.list(folder)) {
    if (entry.kind == FileKind::File && entry.name.find("values") != std::string::npos &&
        (entry.name.ends_with(".yaml") || entry.name.ends_with(".yml"))) {
      chart.edit("valueFiles").push_back(entry.name);
    }
  }
  if (!lists(chart["valueFiles"], "values.yaml")) return chart;
  const SourcePtr values = files.read(source::child_path(folder, "values.yaml"));
  Value parameters = Value::list();
  add_parameters(parse_yaml(*values), "", parameters);
  chart.set("parameters", parameters);
  chart.set("values", values->text());
  return chart;
}

net::Task<Message> details(Context& context, Call& call) {
  const source::Address address =
      permitted(context, call, fleet::address_of(call.input["source"], call.input["appProject"].text()));
  require_use(context, call, address);
  const auto read = [repositories = context.mirror.repositories(), address,
                     path = call.input["source"]["path"].string()] {
    source::TreeReader files(repositories->open(address).tree);
    const std::string folder = files.resolve("", address.chart.empty() ? path : "");
    const std::string_view type = type_of(files, folder);
    if (type == "Helm") return Value::map({{"helm", describe_chart(files, folder)}, {"type", type}});
    if (type == "Kustomize") return Value::map({{"kustomize", Value::map()}, {"type", type}});
    return Value::map({{"directory", Value::map()}, {"type", "Directory"}});
  };
  co_return co_await with_repositories(context.mirror, {address.url}, Freshness::Now, read);
}

}  // namespace

void add_browsing_routes(Service& service) {
  service.add("GET /api/v1/repositories/{repo}/refs", "ListRefs", "List a repository's branches and tags",
              "repository.RepoQuery", "repository.Refs", references);
  service.add("GET /api/v1/repositories/{repo}/oci-tags", "ListOCITags", "List an OCI repository's tags",
              "repository.RepoQuery", "repository.Refs", references);
  service.add("GET /api/v1/repositories/{repo}/helmcharts", "GetHelmCharts", "List a Helm repository's charts",
              "repository.RepoQuery", "repository.HelmChartsResponse", charts);
  service.add("GET /api/v1/repositories/{repo}/apps", "ListApps", "List the folders that an application could deliver",
              "repository.RepoAppsQuery", "repository.RepoAppsResponse", applications);
  Route& route = service.add("POST /api/v1/repositories/{source.repoURL}/appdetails", "GetAppDetails",
                             "Tell a source's tool, and a chart's values", "repository.RepoAppDetailsQuery",
                             "repository.RepoAppDetailsResponse", details);
  route.body = "*";
  route.only_reads = true;
}

}  // namespace drover::server::argo
