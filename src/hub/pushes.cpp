#include "hub/pushes.hpp"

#include <fmt/format.h>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "kube/rewrite.hpp"
#include "source/url.hpp"

namespace drover::hub {
namespace {

using namespace std::chrono_literals;

/// A ConfigMap's key cannot hold a slash.
std::string key_for(std::string_view repository) {
  return "v1." + Digest::of(repository).hex();
}

}  // namespace

std::string repository_name(std::string_view url) {
  const source::Url parts = source::Url::parse(source::normalize_url(url));
  std::string_view host = parts.host;
  // GitHub, GitLab and Bitbucket offer SSH on port 443 under these.
  if (host.starts_with("ssh.") || host.starts_with("altssh.")) host.remove_prefix(host.find('.') + 1);
  return fmt::format("{}/{}", host, trim(source::percent_decode(parts.path), "/"));
}

net::Task<> PushAnnouncer::announce(std::set<std::string> repositories) {
  if (repositories.empty()) co_return;
  unwritten_.merge(repositories);
  co_await writes_.run([this] { return write(); });
}

net::Task<> PushAnnouncer::write() {
  const std::set<std::string> repositories = std::exchange(unwritten_, {});
  const std::string mark = format_time(current_time()) + " " + to_hex(random_bytes(4));
  const std::string oldest = format_time(current_time() - 10min);
  co_await kube::rewrite(hub_, kube::config_maps(), ns_, std::string(pushes_config_map), [&](Value object) {
    Value data = Value::map();
    for (const Entry& entry : object["data"].entries()) {
      if (entry.value.text() > oldest) data.set(entry);
    }
    for (const std::string& repository : repositories) data.set(key_for(repository), mark);
    object.edit("metadata").set("name", pushes_config_map);
    object.set("data", std::move(data));
    return object;
  });
}

void refresh_pushed(RepositoryPoller& poller, const Value& before, const Value& after) {
  poller.ask_now([&](const std::string& url) {
    const std::string key = key_for(repository_name(url));
    return after["data"].contains(key) && after["data"][key] != before["data"][key];
  });
}

}  // namespace drover::hub
