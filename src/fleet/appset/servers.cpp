#include "fleet/appset/servers.hpp"

#include <algorithm>

#include <openssl/evp.h>

#include "base/base64url.hpp"
#include "base/text.hpp"
#include "fleet/appset/forges.hpp"
#include "gotemplate/keys.hpp"
#include "gotemplate/openssl.hpp"
#include "value/json.hpp"
#include "value/patch.hpp"

namespace drover::fleet {
namespace {

using namespace std::chrono_literals;
using appset::ApiClient;
using Values = std::vector<Value>;

/// The RS256 token by which a GitHub App proves who it is.
std::string signed_claim(const Value& app) {
  using namespace gotemplate;
  // GitHub takes none that lasts over ten minutes, and its clock may be behind.
  const auto seconds = [](Time time) { return time.time_since_epoch().count(); };
  const Value claim = Value::map(
      {{"exp", seconds(current_time() + 5min)}, {"iat", seconds(current_time() - 1min)}, {"iss", app["id"]}});
  const std::string text = to_base64url(R"({"alg":"RS256","typ":"JWT"})") + "." + to_base64url(to_json(claim));
  const Key key = read_key(app["key"].text());
  const auto context = own(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  size_t size = EVP_PKEY_get_size(key.get());
  std::string signature(size, '\0');
  ensure(EVP_PKEY_is_a(key.get(), "RSA"), "githubAppPrivateKey is not an RSA key");
  ensure(EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key.get()));
  ensure(EVP_DigestSign(context.get(), room_in(signature), &size, bytes_of(text), text.size()));
  return text + "." + to_base64url(signature);
}

net::Task<std::string> github_app_token(ApiClient& api, const Value& request) {
  api.authorize("Authorization", "Bearer " + signed_claim(request["app"]));
  std::string installation = request["app"]["installation"].string();
  if (installation.empty()) {
    const auto escaped = [&](std::string_view key) { return net::url_escape(request[key].text()); };
    const std::string path = request.contains("repo")
                                 ? fmt::format("/repos/{}/{}/installation", escaped("owner"), escaped("repo"))
                                 : fmt::format("/orgs/{}/installation", escaped("organization"));
    const std::optional<Value> found = co_await api.find(path);
    if (!found) api.fail_not_found(path);
    installation = scalar_text((*found)["id"]);
  }
  const std::string path = fmt::format("/app/installations/{}/access_tokens", net::url_escape(installation));
  const Value granted = co_await api.post(path, Value::map());
  if (granted["token"].text().empty()) api.fail(path, "gave no token");
  co_return granted["token"].string();
}

net::Task<Values> ask_plugin(ApiClient& api, const Value& request) {
  const std::string path = "/api/v1/getparams.execute";
  const Value answer = co_await api.post(path, request["body"]);
  // A plugin in Go writes an empty list as null.
  const Value* rows = answer["output"].find("parameters");
  if (rows == nullptr || (!rows->is_list() && !rows->is_null()) ||
      !std::ranges::all_of(rows->items(), &Value::is_map)) {
    api.fail(path, "did not answer with a list of maps in output.parameters");
  }
  co_return Values(rows->items().begin(), rows->items().end());
}

net::Task<Values> ask(const Question& question, ServerMemory& memory) {
  const Value& request = question.request;
  ApiClient api(request, memory);
  std::string token = request["token"].string();
  if (request["app"].is_map()) token = co_await github_app_token(api, request);
  if (request["host"] == "gitlab") {
    api.authorize("PRIVATE-TOKEN", token);
  } else if (!token.empty()) {
    api.authorize("Authorization", (request["host"] == "gitea" ? "token " : "Bearer ") + token);
  }
  const auto list = question.kind == Question::Kind::Plugin         ? ask_plugin
                    : question.kind == Question::Kind::PullRequests ? appset::list_pull_requests
                                                                    : appset::list_branches;
  Values rows = co_await list(api, request);
  api.finish();
  co_return rows;
}

}  // namespace

net::Task<Answer> ask_server(Question question, ServerMemory& memory) {
  memory.limited_until.reset();
  Answer answer;
  try {
    answer.value = co_await ask(question, memory);
  } catch (const std::exception& error) {
    answer.diagnostics.push_back(diagnose(error));
  }
  co_return answer;
}

}  // namespace drover::fleet
