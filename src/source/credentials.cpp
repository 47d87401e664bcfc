#include "source/credentials.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "object/identity.hpp"
#include "object/secret.hpp"
#include "source/url.hpp"

namespace drover::source {
namespace {

/// Registries are written with and without "oci://".
std::string key_of(std::string_view url) {
  url = trim(url);
  return normalize_url(url.substr(url.starts_with("oci://") ? 6 : 0));
}

/// A prefix may end inside a path, as in Argo CD, but never inside a host's name: that would be another host.
bool covers(std::string_view prefix, std::string_view key) {
  const size_t scheme = prefix.find("://");
  const bool has_path = prefix.find('/', scheme == std::string_view::npos ? 0 : scheme + 3) != std::string_view::npos;
  return key.starts_with(prefix) && (has_path || key.size() == prefix.size() || key[prefix.size()] == '/');
}

bool skips_proxy(std::string_view host, std::string_view exceptions) {
  return std::ranges::any_of(split(exceptions, ','), [&](std::string_view exception) {
    const std::string domain = to_lower(trim(exception, " .*"));
    return trim(exception) == "*" || (!domain.empty() && (host == domain || host.ends_with("." + domain)));
  });
}

}  // namespace

std::string Access::authorization() const {
  if (!bearer_token.empty()) return "Bearer " + bearer_token;
  return username.empty() && password.empty() ? "" : "Basic " + to_base64(username + ":" + password);
}

std::string Access::redact(std::string_view text) const {
  std::string result = without_credentials(text);
  for (const std::string& secret : {authorization(), password, bearer_token}) {
    if (!secret.empty()) result = replace_all(result, secret, "***");
  }
  return result;
}

std::string Credentials::Secret::text(const std::string& key) const {
  const auto found = fields.find(key);
  return found == fields.end() ? "" : found->second;
}

bool Credentials::Secret::flag(const std::string& key) const {
  const std::string value = to_lower(text(key));
  if (value == "true" || value == "t" || value == "1") return true;
  if (value.empty() || value == "false" || value == "f" || value == "0") return false;
  throw Error({}, "{} in the Secret {} must be true or false", key, name);
}

void Credentials::Secret::require_usable() const {
  if (!problem.empty()) throw Error({}, "{}", problem);
  for (const char* key : {"githubAppPrivateKey", "gcpServiceAccountKey", "azureServicePrincipalClientSecret"}) {
    if (!text(key).empty()) throw Error({}, "{} in the Secret {} is not supported", key, name);
  }
  if (flag("useAzureWorkloadIdentity")) {
    throw Error({}, "useAzureWorkloadIdentity in the Secret {} is not supported", name);
  }
}

Credentials::Credentials(const std::vector<Value>& objects, Diagnostics& warnings) {
  for (const Value& object : objects) {
    if (kind_of(object) == "Secret") add_secret(object, warnings);
    if (kind_of(object) != "ConfigMap") continue;
    if (name_of(object) == "argocd-ssh-known-hosts-cm") known_hosts_ = object["data"]["ssh_known_hosts"].text();
    if (name_of(object) == "argocd-tls-certs-cm") authorities_ = object["data"];
  }
}

void Credentials::add_secret(const Value& object, Diagnostics& warnings) {
  const std::string_view type = labels_of(object)["argocd.argoproj.io/secret-type"].text();
  if (type != "repository" && type != "repo-creds") return;
  Secret secret{.name = std::string(name_of(object))};
  for (const std::string_view part : {"data", "stringData"}) {
    for (const auto& [key, value] : object[part].entries()) {
      try {
        if (!value.is_string() && !value.is_null()) {
          throw Error(key.position(), "{} in the Secret {} must be a string", key.text(), secret.name);
        }
        // `echo` and YAML's blocks end a value with a line break.
        secret.fields[key.string()] = trim(secret_field(object, key.text()), "\r\n");
      } catch (const Error& error) {
        secret.problem = error.what();
      }
    }
  }
  const std::string key = key_of(secret.text("url"));
  if (key.empty()) {
    warnings.push_back(
        warning_at("unusable-secret", object.position(), "the Secret {} has no readable url", secret.name));
  } else if (type == "repo-creds") {
    templates_.insert_or_assign(key + (secret.text("url").ends_with('/') ? "/" : ""), std::move(secret));
  } else {
    std::pair identity(key, secret.text("project"));
    repositories_.emplace(std::move(identity), std::move(secret));
  }
}

const Credentials::Secret* Credentials::repository_for(const std::string& key, const std::string& project) const {
  // A registry's Secret also serves the repositories below it.
  for (std::string prefix = key;; prefix.resize(prefix.rfind('/'))) {
    for (const std::string& scope : {project, std::string()}) {
      const auto found = repositories_.find({prefix, scope});
      if (found == repositories_.end()) continue;
      const Secret& secret = found->second;
      if (prefix == key || secret.text("type") == "oci" || secret.flag("enableOCI")) return &secret;
    }
    if (!contains(prefix, "/")) return nullptr;
  }
}

const Credentials::Secret* Credentials::template_for(const std::string& key) const {
  const Secret* longest = nullptr;
  for (const auto& [prefix, secret] : templates_) {
    if (covers(prefix, key + "/")) longest = &secret;
  }
  return longest;
}

bool Credentials::is_scoped(std::string_view url, const std::string& project) const {
  if (project.empty() || repositories_.empty()) return false;
  const Secret* secret = repository_for(key_of(url), project);
  return secret != nullptr && secret->text("project") == project;
}

std::optional<std::string> Credentials::url_named(std::string_view name) const {
  for (const auto& [key, secret] : repositories_) {
    if (secret.text("name") == name) return secret.text("url");
  }
  return std::nullopt;
}

Access Credentials::access_for(std::string_view url, const std::string& project) const {
  const Url parts = Url::parse(url);
  const std::string key = key_of(url);
  Secret secret;
  if (const Secret* own = repository_for(key, project)) secret = *own;
  secret.require_usable();
  constexpr std::array proofs{"username", "password", "bearerToken", "sshPrivateKey", "tlsClientCertData"};
  const bool has_proof = std::ranges::any_of(proofs, [&](const char* field) { return !secret.text(field).empty(); });
  if (const Secret* shared = has_proof ? nullptr : template_for(key)) {
    shared->require_usable();
    secret.name = shared->name;
    for (const auto& [field, value] : shared->fields) {
      if (secret.text(field).empty()) secret.fields[field] = value;
    }
  }

  Access access{.username = secret.text("username"),
                .password = secret.text("password"),
                .bearer_token = secret.text("bearerToken"),
                .ssh_key = secret.text("sshPrivateKey"),
                .known_hosts = known_hosts_,
                .transport = {.authority = authorities_[parts.host].string(),
                              .certificate = secret.text("tlsClientCertData"),
                              .key = secret.text("tlsClientCertKey"),
                              .insecure = secret.flag("insecure") || secret.flag("insecureIgnoreHostKey"),
                              .proxy = skips_proxy(parts.host, secret.text("noProxy")) ? "" : secret.text("proxy")},
                .force_basic = secret.flag("forceHttpBasicAuth"),
                .plain_http = secret.flag("insecureOCIForceHttp")};
  if (parts.is_http() && !parts.user.empty() && access.password.empty()) {
    const size_t colon = parts.user.find(':');
    access.username = percent_decode(parts.user.substr(0, colon));
    if (colon != std::string::npos) access.password = percent_decode(parts.user.substr(colon + 1));
  }
  if (std::ranges::any_of(access.username + access.password + access.bearer_token,
                          [](unsigned char c) { return c < ' '; })) {
    throw Error({}, "the credentials for {} hold a line break or control character", without_credentials(url));
  }
  return access;
}

}  // namespace drover::source
