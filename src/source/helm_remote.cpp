#include <algorithm>

#include "base/files.hpp"
#include "base/text.hpp"
#include "source/archive.hpp"
#include "source/disk_cache.hpp"
#include "source/download.hpp"
#include "source/remote.hpp"
#include "source/semver.hpp"
#include "value/json.hpp"
#include "value/yaml.hpp"

namespace drover::source {
namespace {

/// The few fields that a download needs, by chart and version: a large index is a hundred times the size.
Value condense_index(const Source& index) {
  const Value document = parse_yaml(index);
  if (!document.contains("entries")) throw Error({}, "{} is not the index of a Helm repository", index.name());
  Value charts = Value::map();
  for (const auto& [name, releases] : document["entries"].entries()) {
    std::vector<Entry> versions;
    for (const Value& release : releases.items()) {
      if (release["urls"].items().empty()) continue;
      const Value& version = release["version"];
      versions.push_back({version.is_string() ? version.string() : to_json(version),
                          Value::map({{"url", release["urls"].items()[0]}, {"digest", release["digest"]}})});
    }
    // Of two entries for one version, the first counts.
    std::ranges::reverse(versions);
    charts.set(name.text(), Value::map(std::move(versions)));
  }
  return charts;
}

class HelmRemote final : public Remote {
 public:
  explicit HelmRemote(RemoteSetup setup) : setup_(std::move(setup)), blobs_(setup_.cache) {}

  Resolved resolve(const Address& address) override {
    const Value& versions = index_.get([&] { return fetch_index(); })[address.chart];
    if (versions.empty()) throw Error({}, "{} has no chart \"{}\"", without_credentials(setup_.url), address.chart);
    std::vector<std::string> names;
    for (const Entry& entry : versions.entries()) names.push_back(entry.key.string());
    const std::optional<std::string> version = choose_version(address.revision, names);
    if (!version) {
      throw NoSuchRevision({}, "{} has no version \"{}\" of the chart {}", without_credentials(setup_.url),
                           address.revision, address.chart);
    }

    const Value& release = versions[*version];
    const std::string url = resolve_url(setup_.url, release["url"].text());
    if (url.starts_with("oci://")) return resolve_in_registry(url, *version);
    const std::string name = fmt::format("{}-{}.tgz", address.chart, *version);
    const auto download = [&] { return body_of(http_get(url, access_to_chart(url, address), {}), url); };
    std::string digest = release["digest"].string();
    if (digest.empty()) {
      digest = blobs_.store(download());
    } else {
      digest = digest.starts_with("sha256:") ? to_lower(digest) : "sha256:" + to_lower(digest);
      blobs_.ensure(digest, name, download);
    }
    return {*version, digest, [blobs = blobs_, name, digest] { return open_chart_archive(name, blobs.read(digest)); }};
  }

  Contents contents() override {
    Contents contents;
    for (const auto& [chart, versions] : index_.get([&] { return fetch_index(); }).entries()) {
      for (const Entry& version : versions.entries()) contents.charts[chart.string()].push_back(version.key.string());
    }
    return contents;
  }

  void forget() override { index_ = {}; }

 private:
  /// The copy on disk counts only once the server has said that it is current.
  Value fetch_index() const {
    const std::string url = resolve_url(setup_.url, "index.yaml");
    const std::filesystem::path file = setup_.cache / "index.json";
    const Value saved = attempt({}, [&](Diagnostics&) { return parse_json(read_file(file)); }).value.value_or(Value());
    std::vector<std::pair<std::string, std::string>> headers;
    if (!saved["etag"].text().empty()) headers.emplace_back("If-None-Match", saved["etag"].text());
    net::Response response = http_get(url, setup_.access_for(setup_.url), headers);
    mark_as_used(file);
    if (response.status == 304 && !headers.empty()) return saved["charts"];

    const std::string etag = response.headers["etag"];
    Value charts = condense_index(*Source::make(without_credentials(url), body_of(std::move(response), url)));
    // A full disk costs only the next download, and the charts that are here stay of use.
    std::ignore = attempt({}, [&](Diagnostics&) {
      write_file(file, to_json(Value::map({{"etag", etag}, {"charts", charts}})));
      return true;
    });
    return charts;
  }

  /// The index chooses the chart's host, so it must not choose who sees the password.
  Access access_to_chart(const std::string& url, const Address& address) const {
    Access own = setup_.access_for(setup_.url);
    if (address.pass_credentials || Url::parse(url).origin() == Url::parse(setup_.url).origin()) return own;
    Access other = setup_.access_for(url);
    if (other.transport.proxy.empty()) other.transport.proxy = own.transport.proxy;
    return other;
  }

  Resolved resolve_in_registry(const std::string& url, const std::string& version) const {
    const size_t slash = url.rfind('/');
    const size_t colon = std::min(url.find(':', slash), url.size());
    RemoteSetup registry = setup_;
    registry.url = url.substr(0, slash);
    return oci_remote(registry)->resolve({.revision = colon == url.size() ? version : url.substr(colon + 1),
                                          .chart = url.substr(slash + 1, colon - slash - 1)});
  }

  RemoteSetup setup_;
  BlobCache blobs_;
  Remembered<Value> index_;
};

}  // namespace

std::unique_ptr<Remote> helm_remote(RemoteSetup setup) {
  return std::make_unique<HelmRemote>(std::move(setup));
}

}  // namespace drover::source
