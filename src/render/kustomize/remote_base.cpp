#include <algorithm>

#include "base/text.hpp"
#include "render/kustomize/layer.hpp"
#include "source/url.hpp"

namespace drover::render::kustomize {
namespace {

constexpr size_t npos = std::string_view::npos;

bool skip(std::string_view& text, std::string_view prefix) {
  if (to_lower(text.substr(0, prefix.size())) != prefix) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string query_value(std::string_view query, std::string_view prefix) {
  for (const std::string_view pair : split(query, '&')) {
    if (pair.starts_with(prefix)) return source::percent_decode(replace_all(pair.substr(prefix.size()), "+", " "));
  }
  return {};
}

/// Takes the scheme, user and host off the front, and answers them as Git wants them.
std::optional<std::string> take_host(std::string_view& text) {
  std::string scheme;
  for (const std::string_view known : {"ssh://", "https://", "http://", "file://"}) {
    if (scheme.empty() && skip(text, known)) scheme = known;
  }
  if (scheme == "file://") return scheme;
  const auto in_user = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-'; };
  const size_t user_end = std::ranges::find_if_not(text, in_user) - text.begin();
  const std::string user(user_end > 0 && text.substr(user_end).starts_with('@') ? text.substr(0, user_end + 1) : "");
  text.remove_prefix(user.size());
  if (skip(text, "github.com/") || ((scheme.empty() || !user.empty()) && skip(text, "github.com:"))) {
    return scheme == "ssh://" || !user.empty() ? user + "github.com:" : "https://github.com/";
  }
  const size_t end = text.find_first_of(scheme.empty() ? ":/" : "/");
  if ((scheme.empty() && user.empty()) || end == npos) return std::nullopt;
  const std::string host(text.substr(0, end + 1));
  text.remove_prefix(end + 1);
  return scheme + user + host;
}

/// Where the repository's own path ends: at a marker, or else after the owner and the name.
size_t repository_end(std::string_view path, bool local) {
  if (const size_t marker = path.find("_git/"); marker != npos)
    return std::min(path.find('/', marker + 5), path.size());
  if (const size_t marker = path.find("//"); marker != npos) return marker;
  if (const size_t marker = path.find(".git"); marker != npos) return marker + 4;
  if (local) return path.size();
  const size_t slash = path.find('/');
  return slash == npos ? 0 : std::min(path.find('/', slash + 1), path.size());
}

}  // namespace

std::optional<RemoteBase> parse_remote_base(std::string_view text) {
  const size_t question_mark = text.find('?');
  const std::string_view query = question_mark == npos ? "" : text.substr(question_mark + 1);
  text = text.substr(0, question_mark);
  skip(text, "git::");
  const std::optional<std::string> host = take_host(text);
  if (!host) return std::nullopt;
  const size_t end = repository_end(text, host == "file://");
  if (end == 0) return std::nullopt;
  const std::string ref = query_value(query, "ref=");
  return RemoteBase{*host + std::string(text.substr(0, end)), ref.empty() ? query_value(query, "version=") : ref,
                    std::string(trim(text.substr(end), "/"))};
}

}  // namespace drover::render::kustomize
