#include "source/url.hpp"

#include <charconv>
#include <filesystem>

#include <re2/re2.h>

#include "base/text.hpp"

namespace drover::source {

Url Url::parse(std::string_view text) {
  constexpr size_t none = std::string_view::npos;
  Url url;
  std::string_view authority;
  const size_t colon = text.find(':', text.find("@[") == none ? 0 : text.find(']'));
  if (const size_t mark = text.find("://"); mark != none && mark < text.find('/')) {
    url.scheme = to_lower(text.substr(0, mark));
    text.remove_prefix(mark + 3);
    authority = text.substr(0, text.find('/'));
    url.path = text.substr(authority.size());
  } else if (colon < text.find('/')) {
    url.scheme = "ssh";
    authority = text.substr(0, colon);
    url.path = "/" + std::string(text.substr(colon + 1));
  } else {
    url.path = text;
  }
  if (const size_t at = authority.rfind('@'); at != none) {
    url.user = authority.substr(0, at);
    authority.remove_prefix(at + 1);
  }
  if (const size_t mark = authority.rfind(':'); mark != none && !authority.ends_with(']')) {
    url.port = authority.substr(mark + 1);
    authority = authority.substr(0, mark);
  }
  url.host = to_lower(authority);
  if (url.port == (url.scheme == "http" ? "80" : url.scheme == "ssh" ? "22" : "443")) url.port.clear();
  return url;
}

std::string Url::origin() const {
  return scheme + "://" + host + (port.empty() ? "" : ":") + port;
}

std::string normalize_url(std::string_view url) {
  Url parts = Url::parse(trim(url));
  if (parts.is_local()) parts.path = std::filesystem::path(parts.path).lexically_normal();
  std::string path = parts.is_local() ? parts.path : to_lower(parts.path);
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  if (parts.is_local()) return path;
  if (path.ends_with(".git")) path.resize(path.size() - 4);
  if (parts.scheme == "ssh" && !parts.user.empty()) {
    parts.host.insert(0, parts.user.substr(0, parts.user.find(':')) + "@");
  }
  return parts.origin() + (path == "/" ? "" : path);
}

std::string without_credentials(std::string_view text) {
  // A user's name alone is secret only over HTTP, where tokens take its place.
  static const RE2 user_information(R"((?i)(https?://|oci://)[^/\s]*@|(://)[^/\s]*:[^/\s]*@)");
  std::string result(text);
  RE2::GlobalReplace(&result, user_information, R"(\1\2)");
  return result;
}

std::string percent_decode(std::string_view text) {
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = text[i];
    const char* digits = text.data() + i + 1;
    if (byte == '%' && i + 2 < text.size() && std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) i += 2;
    result += static_cast<char>(byte);
  }
  return result;
}

std::string resolve_url(std::string_view base, std::string_view reference) {
  if (contains(reference, "://")) return std::string(reference);
  const Url parts = Url::parse(base);
  if (reference.starts_with("//")) return parts.scheme + ":" + std::string(reference);
  if (reference.starts_with('/')) return parts.origin() + std::string(reference);
  std::string result(base.substr(0, base.find_last_not_of('/') + 1));
  while (reference.starts_with("./") || reference.starts_with("../")) {
    if (reference.starts_with("../")) {
      // The colon of `user@host:path` stays.
      const size_t last = result.find_last_of("/:");
      if (last != std::string::npos) result.resize(result[last] == ':' ? last + 1 : last);
    }
    reference.remove_prefix(reference.find('/') + 1);
  }
  return result.append(result.ends_with(':') ? "" : "/").append(reference);
}

}  // namespace drover::source
