#include <algorithm>
#include <array>
#include <map>

#include <re2/re2.h>

#include "base/text.hpp"
#include "source/archive.hpp"
#include "source/download.hpp"
#include "source/remote.hpp"
#include "source/semver.hpp"
#include "value/json.hpp"

namespace drover::source {
namespace {

constexpr std::string_view chart_config = "application/vnd.cncf.helm.config.v1+json";
constexpr std::array<std::string_view, 4> content_layers{
    "application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip",
    "application/vnd.oci.image.layer.v1.tar", "application/vnd.oci.image.layer.v1.tar+gzip"};

/// One parameter of a WWW-Authenticate header.
std::string challenge_parameter(const std::string& challenge, std::string_view name) {
  std::string value;
  RE2::PartialMatch(challenge, RE2(fmt::format(R"re((?i)\b{}="([^"]*)")re", name)), &value);
  return value;
}

/// A conversation with a registry about one of its repositories.
class Registry {
 public:
  Registry(const std::string& url, const RemoteSetup& setup) : access_(setup.access_for(url)), presented_(access_) {
    static const RE2 well_formed(R"((/[a-z0-9]+((\.|_|__|-+)[a-z0-9]+)*)+)");
    Url parts = Url::parse(url);
    if (!RE2::FullMatch(parts.path, well_formed))
      throw Error({}, "{} is not a repository in an OCI registry", without_credentials(url));
    parts.scheme = access_.plain_http ? "http" : "https";
    if (parts.host == "docker.io") parts.host = "registry-1.docker.io";
    repository_ = parts.path.substr(1);
    base_ = parts.origin() + "/v2/" + repository_;
    // The password waits until the registry says where it wants it.
    presented_.username.clear();
    presented_.password.clear();
  }

  std::vector<std::string> tags() {
    constexpr int max_pages = 1000;
    static const RE2 next_page(R"(<([^>]+)>\s*;\s*rel="?next)");
    std::vector<std::string> tags;
    std::string url = base_ + "/tags/list";
    for (int page = 0; page < max_pages; ++page) {
      net::Response response = get(url);
      std::string next;
      RE2::PartialMatch(response.headers["link"], next_page, &next);
      const Value listing = parse_json(body_of(std::move(response), url));
      for (const Value& tag : listing["tags"].items()) tags.push_back(tag.string());
      if (next.empty()) return tags;
      url = resolve_url(base_, next);
      if (Url::parse(url).origin() != Url::parse(base_).origin()) throw Error({}, "{} lists its tags elsewhere", base_);
    }
    throw Error({}, "{} has more than {} pages of tags", base_, max_pages);
  }

  /// Empty if there is none.
  std::optional<std::string> manifest(const std::string& reference) {
    const std::string url = base_ + "/manifests/" + reference;
    net::Response response = get(url);
    return response.status == 404 ? std::nullopt : std::optional(body_of(std::move(response), url));
  }

  std::string blob(const std::string& digest) {
    const std::string url = base_ + "/blobs/" + digest;
    return body_of(get(url), url);
  }

 private:
  net::Response get(const std::string& url) {
    const std::vector<std::pair<std::string, std::string>> headers{
        {"Accept", "application/vnd.oci.image.manifest.v1+json, application/vnd.docker.distribution.manifest.v2+json"}};
    // Only the registry may say where the password goes, and not a host that it redirects to.
    net::Response response = http_get(url, presented_, headers, /*follow_redirects=*/false);
    if (response.status / 100 == 3) return http_get(url, presented_, headers);
    if (response.status != 401) return response;
    const std::string& challenge = response.headers["www-authenticate"];
    if (to_lower(challenge).starts_with("bearer")) {
      presented_.bearer_token = fetch_token(challenge);
    } else {
      presented_ = access_;
    }
    return http_get(url, presented_, headers);
  }

  std::string fetch_token(const std::string& challenge) const {
    const std::string realm = challenge_parameter(challenge, "realm");
    if (!access_.plain_http && Url::parse(realm).scheme != "https") {
      throw Error({}, "{} asks for credentials to be sent without TLS", base_);
    }
    const std::string url = fmt::format("{}{}service={}&scope={}", realm, contains(realm, "?") ? '&' : '?',
                                        net::url_escape(challenge_parameter(challenge, "service")),
                                        net::url_escape("repository:" + repository_ + ":pull"));
    const Value answer = parse_json(body_of(http_get(url, access_, {}), url));
    std::string token = (answer.contains("token") ? answer["token"] : answer["access_token"]).string();
    if (token.empty() || token.find_first_of("\r\n") != std::string::npos) throw Error({}, "{} gave no token", realm);
    return token;
  }

  Access access_;
  Access presented_;  ///< what requests to the registry carry
  std::string repository_;
  std::string base_;
};

class OciRemote final : public Remote {
 public:
  explicit OciRemote(RemoteSetup setup) : setup_(std::move(setup)), blobs_(setup_.cache) {}

  Resolved resolve(const Address& address) override {
    std::string url = (setup_.url.starts_with("oci://") ? "" : "oci://") + std::string(trim(setup_.url, "/"));
    if (!address.chart.empty()) url += "/" + address.chart;
    Registry registry(url, setup_);
    const std::string reference = choose_reference(registry, url, address);
    const std::string name = without_credentials(url) + (reference.starts_with("sha256:") ? "@" : ":") + reference;

    const auto download_manifest = [&] {
      std::optional<std::string> manifest = registry.manifest(reference);
      if (!manifest) throw NoSuchRevision({}, "{} does not exist", name);
      return std::move(*manifest);
    };
    std::string digest = reference;
    if (reference.starts_with("sha256:")) {
      blobs_.ensure(digest, name, download_manifest);
    } else {
      digest = blobs_.store(download_manifest());
    }

    const Value manifest = parse_json(blobs_.read(digest));
    const bool is_chart = manifest["config"]["mediaType"].text() == chart_config;
    if (!is_chart && !address.chart.empty()) throw Error({}, "{} is not a Helm chart", name);
    const std::string layer = content_layer(manifest, name);
    blobs_.ensure(layer, name, [&] { return registry.blob(layer); });
    return {address.chart.empty() || reference == digest ? digest : replace_all(reference, "_", "+"), digest,
            [blobs = blobs_, name, layer, is_chart] {
              return is_chart ? open_chart_archive(name, blobs.read(layer)) : open_archive(name, blobs.read(layer));
            }};
  }

  /// A registry does not list its charts, so only a URL that names one repository has contents.
  Contents contents() override {
    if (!setup_.url.starts_with("oci://")) return {};
    return {.tags = Registry(std::string(trim(setup_.url, "/")), setup_).tags()};
  }

  void forget() override { versions_.clear(); }

 private:
  /// A tag cannot hold the "+" of a version, so Helm writes "_".
  std::string choose_reference(Registry& registry, const std::string& url, const Address& address) {
    static const RE2 literal(R"([\w][\w.+-]{0,127}|sha256:[0-9a-f]{64})");
    const std::string& wanted = address.revision;
    // To Helm "1.2" is a range, but to Argo CD's OCI sources it is a tag.
    const bool is_exact =
        address.chart.empty() ? Version::parse(wanted).has_value() : Version::parse_strict(wanted).has_value();
    if (is_exact || (!wanted.empty() && !VersionRange::parse(wanted))) {
      if (!RE2::FullMatch(wanted, literal)) throw Error({}, "\"{}\" is not a tag, a digest or a version range", wanted);
      return replace_all(wanted, "+", "_");
    }
    const std::vector<std::string>& versions = versions_[url].get([&] {
      std::vector<std::string> tags = registry.tags();
      std::erase_if(tags, [](const std::string& tag) { return !RE2::FullMatch(tag, literal); });
      for (std::string& tag : tags) std::ranges::replace(tag, '_', '+');
      return tags;
    });
    const std::optional<std::string> version = choose_version(wanted, versions);
    if (!version) throw NoSuchRevision({}, "{} has no version \"{}\"", without_credentials(url), wanted);
    return replace_all(*version, "+", "_");
  }

  static std::string content_layer(const Value& manifest, const std::string& name) {
    std::vector<std::string> layers;
    for (const Value& layer : manifest["layers"].items()) {
      if (std::ranges::count(content_layers, layer["mediaType"].text()) > 0) layers.push_back(layer["digest"].string());
    }
    if (layers.size() != 1) throw Error({}, "{} must have one tar layer, and has {}", name, layers.size());
    return layers[0];
  }

  RemoteSetup setup_;
  BlobCache blobs_;
  std::map<std::string, Remembered<std::vector<std::string>>> versions_;
};

}  // namespace

std::unique_ptr<Remote> oci_remote(RemoteSetup setup) {
  return std::make_unique<OciRemote>(std::move(setup));
}

}  // namespace drover::source
