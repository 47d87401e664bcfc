#include "server/argo/repository_secret.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.hpp"
#include "object/secret.hpp"
#include "server/argo/service.hpp"
#include "source/credentials.hpp"
#include "source/url.hpp"
#include "value/patch.hpp"

namespace drover::server::argo {
namespace {

enum class Form : uint8_t { Text, Flag, Number, Hidden };

/// A field of the messages, and of the Secret. Those of the kinds of login that drover lacks are here to be refused.
struct Field {
  std::string_view name;
  Form form;
};
constexpr std::array<Field, 21> fields{{
    {"type", Form::Text},
    {"name", Form::Text},
    {"project", Form::Text},
    {"username", Form::Text},
    {"proxy", Form::Text},
    {"noProxy", Form::Text},
    {"insecure", Form::Flag},
    {"insecureIgnoreHostKey", Form::Flag},
    {"insecureOCIForceHttp", Form::Flag},
    {"enableLfs", Form::Flag},
    {"enableOCI", Form::Flag},
    {"forceHttpBasicAuth", Form::Flag},
    {"useAzureWorkloadIdentity", Form::Flag},
    {"depth", Form::Number},
    {"password", Form::Hidden},
    {"bearerToken", Form::Hidden},
    {"sshPrivateKey", Form::Hidden},
    {"tlsClientCertData", Form::Hidden},
    {"tlsClientCertKey", Form::Hidden},
    {"githubAppPrivateKey", Form::Hidden},
    {"gcpServiceAccountKey", Form::Hidden},
}};

/// The API server stores only what is base64.
std::string text_of(const Value& secret, std::string_view key) {
  return std::string(trim(secret_field(secret, key), "\r\n"));
}

bool is_shared(const Value& secret) {
  return labels_of(secret)[fleet::secret_type_label] == RepositorySecret::shared;
}

}  // namespace

std::vector<RepositorySecret> RepositorySecret::all(const hub::Mirror& mirror, std::string_view type) {
  std::vector<RepositorySecret> found;
  for (const Value& secret : mirror.objects().all(fleet::HubKind::Secret, mirror.ns())) {
    if (labels_of(secret)[fleet::secret_type_label] != type || text_of(secret, "url").empty()) continue;
    found.push_back({secret, text_of(secret, "url"), type == shared ? "" : text_of(secret, "project")});
  }
  std::ranges::stable_sort(found, {}, &RepositorySecret::url);
  return found;
}

RepositorySecret RepositorySecret::from(const Value& message, std::string_view type, const std::string& ns) {
  RepositorySecret result{.url = std::string(trim(message[type == shared ? "url" : "repo"].text())),
                          .project = type == shared ? "" : message["project"].string()};
  if (result.url.empty()) throw Failure(Code::InvalidArgument, "a repository needs a URL");
  if (const std::string_view kind = message["type"].text();
      !kind.empty() && kind != "git" && kind != "helm" && kind != "oci") {
    throw Failure(Code::InvalidArgument, "a repository's type must be git, helm or oci");
  }
  if (!message["azureServicePrincipalClientSecret"].text().empty()) {
    throw Failure(Code::InvalidArgument, "azureServicePrincipalClientSecret is not supported");
  }
  check_proxy(message["proxy"].text());

  Value data = Value::map({{"url", to_base64(result.url)}});
  for (const Field& field : fields) {
    Value given;
    set_unless_empty(given, field.name, message[field.name]);
    if (given.is_map()) data.set(field.name, to_base64(scalar_text(given[field.name])));
  }
  const std::string digest = Digest::of(result.project + "\n" + source::without_credentials(result.url)).hex();
  const Value metadata =
      Value::map({{"labels", Value::map({{fleet::secret_type_label, type}})},
                  {"name", fmt::format("{}-{}", type == shared ? "creds" : "repo", digest.substr(0, 16))},
                  {"namespace", ns}});
  result.secret = Value::map({{"apiVersion", "v1"}, {"data", data}, {"kind", "Secret"}, {"metadata", metadata}});
  Diagnostics warnings;
  source::Credentials({result.secret}, warnings).access_for(result.url, result.project);
  return result;
}

Value RepositorySecret::shown() const {
  Value message = Value::map({{is_shared(secret) ? "url" : "repo", source::without_credentials(url)}, {"type", "git"}});
  for (const auto& [name, form] : fields) {
    const std::string text = text_of(secret, name);
    int64_t number = 0;
    std::from_chars(text.data(), text.data() + text.size(), number);
    if (form == Form::Text) set_unless_empty(message, name, source::without_credentials(text));
    if (form == Form::Flag) set_unless_empty(message, name, to_lower(text) == "true" || number == 1);
    if (form == Form::Number) set_unless_empty(message, name, number);
  }
  // A name with no password is a token.
  if (text_of(secret, "password").empty()) message.erase("username");
  return message;
}

bool RepositorySecret::has_credentials() const {
  // Those that keep a template from applying. A certificate's key alone does not.
  return std::ranges::any_of(std::array{"username", "password", "bearerToken", "sshPrivateKey", "tlsClientCertData"},
                             [&](const char* key) { return !text_of(secret, key).empty(); });
}

source::Address RepositorySecret::address() const {
  const std::string type = text_of(secret, "type");
  const bool lacks_scheme = type == "oci" && !contains(url, "://");
  return {.url = (lacks_scheme ? "oci://" : "") + url, .chart = type == "helm" ? "*" : "", .project = project};
}

Permission RepositorySecret::right_to(std::string action) const {
  return {"repositories", std::move(action), scoped(project, source::without_credentials(url))};
}

bool RepositorySecret::is_at(std::string_view other_url) const {
  // A template's last slash changes what it covers.
  if (is_shared(secret)) return source::without_credentials(url) == source::without_credentials(trim(other_url));
  return source::normalize_url(url) == source::normalize_url(other_url);
}

}  // namespace drover::server::argo
