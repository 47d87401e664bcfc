#include "kube/kubeconfig.hpp"

#include "base/files.hpp"
#include "base/text.hpp"
#include "value/yaml.hpp"

namespace drover::kube {

namespace fs = std::filesystem;

Kubeconfig Kubeconfig::load(const fs::path& file) {
  if (!file.empty()) return Kubeconfig({file});
  std::string listed = environment("KUBECONFIG");
  if (listed.empty()) listed = environment("HOME") + "/.kube/config";
  std::vector<fs::path> files;
  for (const std::string_view path : split(listed, ':')) {
    if (!path.empty() && fs::exists(path)) files.emplace_back(path);
  }
  return Kubeconfig(files);
}

Kubeconfig::Kubeconfig(const std::vector<fs::path>& files) {
  for (const fs::path& file : files) add(Source::make(file, read_file(file)), fs::absolute(file).parent_path());
}

void Kubeconfig::add(SourcePtr source, const fs::path& folder) {
  const Value config = parse_yaml(*sources_.emplace_back(std::move(source)));
  const auto add_all = [&](Sections& sections, const std::string& key) {
    for (const Value& entry : config[key + "s"].items()) {
      sections.emplace(entry["name"].text(), Section{entry[key], folder});
    }
  };
  add_all(clusters_, "cluster");
  add_all(users_, "user");
  add_all(contexts_, "context");
  if (current_.empty()) current_ = config["current-context"].text();
}

Connection Kubeconfig::self_contained(std::string text) {
  Kubeconfig config(std::vector<fs::path>{});
  config.add(Source::make("kubeconfig", std::move(text)), {});
  for (const Sections* sections : {&config.clusters_, &config.users_}) {
    for (const auto& [name, section] : *sections) {
      for (const std::string_view key :
           {"certificate-authority", "client-certificate", "client-key", "tokenFile", "exec"}) {
        if (!section.fields[key].is_null()) throw Error({}, "the kubeconfig may not use {}", key);
      }
    }
  }
  if (config.contexts_.size() == 1) config.current_ = config.contexts_.begin()->first;
  if (config.current_.empty()) throw Error({}, "the kubeconfig has no current context");
  return config.connection("");
}

fs::path Kubeconfig::Section::path(std::string_view key) const {
  return fields[key].text().empty() ? fs::path() : folder / fields[key].text();
}

std::string Kubeconfig::Section::pem(const std::string& key) const {
  std::string inline_pem = decode_pem(fields, key + "-data");
  return inline_pem.empty() && !path(key).empty() ? read_file(path(key)) : inline_pem;
}

void Kubeconfig::add_user(const Section& user, Connection& connection) {
  const Value& fields = user.fields;
  connection.transport.certificate = user.pem("client-certificate");
  connection.transport.key = user.pem("client-key");
  connection.token = trim(fields["token"].text());
  connection.token_file = user.path("tokenFile");
  if (!fields["username"].text().empty())
    connection.basic = fields["username"].string() + ":" + fields["password"].string();
  if (fields["auth-provider"].is_map()) {
    throw Error(fields.position_of("auth-provider"), "auth-provider is not supported: use an exec plugin");
  }
  connection.exec = fields["exec"];
  if (const std::string_view command = fields["exec"]["command"].text(); contains(command, "/")) {
    connection.exec.set("command", (user.folder / command).string());
  }

  auto& headers = connection.impersonation;
  if (!fields["as"].text().empty()) headers.emplace_back("Impersonate-User", fields["as"].text());
  if (!fields["as-uid"].text().empty()) headers.emplace_back("Impersonate-Uid", fields["as-uid"].text());
  for (const Value& group : fields["as-groups"].items()) headers.emplace_back("Impersonate-Group", group.text());
  for (const auto& [key, values] : fields["as-user-extra"].entries()) {
    for (const Value& value : values.items()) {
      headers.emplace_back("Impersonate-Extra-" + net::url_escape(key.text()), value.text());
    }
  }
}

Connection Kubeconfig::connection(std::string_view context) const {
  const std::string name(context.empty() ? current_ : context);
  if (name.empty()) {
    if (auto own = in_cluster_connection()) return *own;
    throw Error({}, "no kubeconfig gives a current context: pass --kubeconfig and --context");
  }
  const auto find = [](const Sections& sections, std::string_view what, const Value& key) -> const Section& {
    const auto found = sections.find(key.text());
    if (found == sections.end()) throw Error(key.position(), "the kubeconfig has no {} \"{}\"", what, key.text());
    return found->second;
  };
  const Value& parts = find(contexts_, "context", name).fields;
  const Section& cluster = find(clusters_, "cluster", parts["cluster"]);
  Connection connection{.name = name,
                        .server = cluster.fields["server"].string(),
                        .transport = {.authority = cluster.pem("certificate-authority"),
                                      .insecure = cluster.fields["insecure-skip-tls-verify"].boolean(),
                                      .server_name = cluster.fields["tls-server-name"].string(),
                                      .proxy = cluster.fields["proxy-url"].string()},
                        .exec_cluster = cluster.fields};
  if (connection.server.empty()) throw Error(cluster.fields.position(), "the context \"{}\" has no server", name);
  if (!parts["user"].text().empty()) add_user(find(users_, "user", parts["user"]), connection);
  return connection;
}

std::optional<std::string> Kubeconfig::find_context(std::string_view name, std::string_view server) const {
  if (contexts_.contains(name)) return std::string(name);
  for (const auto& [context, parts] : contexts_) {
    const auto cluster = clusters_.find(parts.fields["cluster"].text());
    if (cluster != clusters_.end() && trim(cluster->second.fields["server"].text(), "/") == trim(server, "/")) {
      return context;
    }
  }
  return std::nullopt;
}

}  // namespace drover::kube
