#include "source/servers.hpp"

#include <algorithm>

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "value/json.hpp"

namespace drover::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

sockaddr_in loopback(int port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

int unused_port() {
  const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address = loopback(0);
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (!probe || bind(probe.get(), generic, size) != 0 || getsockname(probe.get(), generic, &size) != 0)
    throw_errno("no port");
  return ntohs(address.sin_port);
}

bool is_open(int port) {
  const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address = loopback(port);
  return probe && connect(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

std::string to_base64url(std::string_view bytes) {
  return replace_all(replace_all(trim(to_base64(bytes), "="), "+", "-"), "/", "_");
}

/// Every request goes through this script, which lighttpd runs in the server's folder.
constexpr std::string_view handler = R"sh(
echo "$REQUEST_METHOD $PATH_INFO $HTTP_AUTHORIZATION" >>requests
answer() { printf 'Status: %s\n' "$1"; shift; for header; do echo "$header"; done; echo; }
if [ -s authorization ] && [ "$HTTP_AUTHORIZATION" != "$(cat authorization)" ]; then
  answer 401 "WWW-Authenticate: $(cat challenge)"
  exit
fi
case $PATH_INFO in
  /moved/* | /v2/*) answer 302 "Location: $(cat redirect)${REQUEST_URI#/moved}" ;;
  /git/*) GIT_PROJECT_ROOT=$PWD GIT_HTTP_EXPORT_ALL=1 exec git http-backend ;;
  *)
    [ -f ".$PATH_INFO" ] || { answer 404; exit; }
    tag="\"$(sha256sum <".$PATH_INFO" | cut -c1-16)\""
    [ "$HTTP_IF_NONE_MATCH" = "$tag" ] && { echo "304 $PATH_INFO" >>requests; answer 304; exit; }
    answer 200 "ETag: $tag"
    cat ".$PATH_INFO" ;;
esac
)sh";

}  // namespace

std::string run(const fs::path& folder, std::vector<std::string> arguments, std::string input) {
  Completed done = run_command({.arguments = std::move(arguments), .folder = folder, .input = std::move(input)});
  if (done.status != 0) throw std::runtime_error(done.errors);
  return std::move(done.output);
}

std::string tgz(const Files& files) {
  std::vector<std::string> arguments{"tar", "--create", "--gzip"};
  for (const auto& [name, content] : files) arguments.push_back(name);
  return run(Folder(files).path(), arguments);
}

Value repository_secret(const std::map<std::string, std::string>& fields, std::string_view type) {
  Value secret = yaml("{apiVersion: v1, kind: Secret, metadata: {name: access}}");
  secret.edit("metadata").edit("labels").set("argocd.argoproj.io/secret-type", type);
  for (const auto& [key, value] : fields) secret.edit("data").set(key, to_base64(value));
  return secret;
}

Server::Server() : port_(unused_port()) {}

void Server::start(std::vector<std::string> arguments) {
  process_.emplace(Command{.arguments = std::move(arguments), .folder = folder()}, folder() / "log");
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (!is_open(port_)) {
    if (process_->wait(5ms) || std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error("the server did not start: " + read_file(folder() / "log"));
    }
  }
}

void Server::make_certificate(const std::string& name) const {
  run(folder(), {"openssl", "req", "-x509", "-newkey", name == "signer" ? "rsa:2048" : "ec", "-pkeyopt",
                 name == "signer" ? "rsa_keygen_bits:2048" : "ec_paramgen_curve:prime256v1", "-nodes", "-subj",
                 fmt::format("/CN={}{}", name, port_), "-addext", "subjectAltName=IP:127.0.0.1", "-keyout",
                 name + ".key", "-out", name + ".pem"});
}

WebServer::WebServer(const std::string& authorization, bool wants_client_certificate) {
  make_certificate("server");
  make_certificate("client");
  folder_.write({{"handler.sh", std::string(handler)},
                 {"authorization", authorization},
                 {"challenge", R"(Basic realm="test")"},
                 {"requests", ""},
                 {"config", fmt::format(R"(
server.modules = ("mod_rewrite", "mod_cgi", "mod_openssl")
server.bind = "127.0.0.1"
server.port = {1}
server.document-root = "{0}"
server.upload-dirs = ("{0}")
url.rewrite-once = ("^(.*)$" => "/handler.sh$1")
cgi.assign = (".sh" => "/bin/sh")
ssl.engine = "enable"
ssl.pemfile = "{0}/server.pem"
ssl.privkey = "{0}/server.key"
ssl.verifyclient.ca-file = "{0}/client.pem"
ssl.verifyclient.activate = "{2}"
)",
                                        folder().string(), port_, wants_client_certificate ? "enable" : "disable")}});
  start({"/usr/sbin/lighttpd", "-D", "-f", "config"});
}

Value WebServer::trust(std::initializer_list<const Server*> servers) {
  std::string certificates;
  for (const Server* server : servers) certificates += read_file(server->folder() / "server.pem");
  Value config = yaml("{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-tls-certs-cm}}");
  config.edit("data").set("127.0.0.1", certificates);
  return config;
}

void WebServer::publish(const Files& files) const {
  for (const auto& [name, content] : files) write_file(folder() / "files" / name, content);
}

std::string WebServer::publish(const GitRepository& repository, const std::string& name) const {
  fs::create_directories(folder() / "git");
  fs::create_directory_symlink(repository.path() / ".git", folder() / "git" / name);
  return url("/git/" + name);
}

std::vector<std::string> WebServer::take_requests() const {
  const std::string log = read_file(folder() / "requests");
  folder_.write({{"requests", ""}});
  std::vector<std::string> requests;
  for (const std::string_view line : split(log, '\n')) {
    if (!line.empty()) requests.emplace_back(trim(line));
  }
  return requests;
}

SshServer::SshServer() {
  for (const char* key : {"host", "client"}) run(folder(), {"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key});
  // Run by root, sshd wants the folder that its service makes.
  if (geteuid() == 0) fs::create_directories("/run/sshd");
  folder_.write({{"config", fmt::format("ListenAddress {1}\nHostKey {0}/host\nAuthorizedKeysFile {0}/client.pub\n"
                                        "PidFile none\nStrictModes no\nPasswordAuthentication no\n",
                                        folder().string(), address())}});
  start({"/usr/sbin/sshd", "-D", "-e", "-f", folder() / "config"});
}

std::string SshServer::url(const GitRepository& repository) const {
  return fmt::format("ssh://{}@{}{}", trim(run(folder(), {"id", "-un"})), address(), repository.path().string());
}

std::string SshServer::known_hosts() const {
  return fmt::format("[127.0.0.1]:{} {}", port_, read_file(folder() / "host.pub"));
}

ProxyServer::ProxyServer() {
  folder_.write({{"config", fmt::format("Listen 127.0.0.1\nPort {}\nLogLevel Connect\n", port_)}});
  start({"tinyproxy", "-d", "-c", "config"});
}

Registry::Registry(const std::string& password) {
  make_certificate("server");
  std::string config = fmt::format(R"(
version: 0.1
storage: {{filesystem: {{rootdirectory: {}/data}}}}
http: {{addr: "{}", tls: {{certificate: server.pem, key: server.key}}}}
)",
                                   folder().string(), address());
  if (!password.empty()) {
    make_certificate("signer");
    const std::string signer = to_base64(run(folder(), {"openssl", "x509", "-in", "signer.pem", "-outform", "DER"}));
    Value claims =
        yaml(R"({iss: test, aud: registry, access: [{type: repository, name: charts/kiosk, actions: [pull, push]}]})");
    claims.set("exp", (current_time() + 1h).time_since_epoch().count());
    token_ = to_base64url(to_json(Value::map({{"alg", "RS256"}, {"x5c", Value::list({signer})}}))) + "." +
             to_base64url(to_json(claims));
    token_ += "." + to_base64url(run(folder(), {"openssl", "dgst", "-sha256", "-sign", "signer.key"}, token_));
    tokens_.emplace("Basic " + to_base64("ann:" + password));
    tokens_->publish({{"token", to_json(Value::map({{"token", token_}}))}});
    config +=
        fmt::format("auth: {{token: {{realm: '{}', service: registry, issuer: test, rootcertbundle: signer.pem}}}}\n",
                    tokens_->url("/files/token"));
  }
  folder_.write({{"config.yaml", config}});
  start({"docker-registry", "serve", "config.yaml"});
}

std::string Registry::push(const std::string& repository, const std::string& tag, const std::string& layer,
                           bool is_chart) const {
  const std::string base = fmt::format("https://{}/v2/{}", address(), repository);
  const auto send = [&](const char* method, const std::string& url, const std::string& type, const std::string& body) {
    return run(folder(),
               {"curl", "--silent", "--show-error", "--fail", "--noproxy", "*", "--cacert", "server.pem", "--request",
                method, "--header", "Authorization: Bearer " + token_, "--header", "Content-Type: " + type,
                "--data-binary", "@-", "--write-out", "%header{location}", url},
               body);
  };
  const auto upload = [&](const char* type, const std::string& content) {
    const std::string digest = "sha256:" + to_hex(sha256(content));
    const std::string place = send("POST", base + "/blobs/uploads/", "application/octet-stream", "");
    send("PUT", place + "&digest=" + digest, "application/octet-stream", content);
    return Value::map({{"mediaType", type}, {"digest", digest}, {"size", content.size()}});
  };
  const std::string manifest = to_json(Value::map(
      {{"schemaVersion", 2},
       {"config",
        upload(is_chart ? "application/vnd.cncf.helm.config.v1+json" : "application/vnd.oci.image.config.v1+json",
               "{}")},
       {"layers", Value::list({upload(is_chart ? "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
                                               : "application/vnd.oci.image.layer.v1.tar+gzip",
                                      layer)})}}));
  send("PUT", base + "/manifests/" + tag, "application/vnd.oci.image.manifest.v1+json", manifest);
  return "sha256:" + to_hex(sha256(manifest));
}

Value Registry::trust() const {
  return tokens_ ? WebServer::trust({this, &*tokens_}) : WebServer::trust({this});
}

}  // namespace drover::test
