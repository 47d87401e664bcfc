#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/process.hpp"
#include "support/fixtures.hpp"

// Real servers on loopback, which end with their objects.
namespace drover::test {

/// Runs a program in a folder and answers its output. Throws if it fails.
std::string run(const std::filesystem::path& folder, std::vector<std::string> arguments, std::string input = {});

/// A .tgz of the files, made by tar.
std::string tgz(const Files& files);

/// An Argo CD Secret of type "repository" or "repo-creds".
Value repository_secret(const std::map<std::string, std::string>& fields, std::string_view type = "repository");

class Server {
 public:
  const std::filesystem::path& folder() const { return folder_.path(); }
  std::string address() const { return "127.0.0.1:" + std::to_string(port_); }
  void stop() { process_.reset(); }

 protected:
  Server();
  /// Returns once the port is open.
  void start(std::vector<std::string> arguments);
  /// Writes NAME.pem and NAME.key: a self-signed certificate for 127.0.0.1.
  void make_certificate(const std::string& name) const;

  Folder folder_;
  int port_;

 private:
  std::optional<Process> process_;
};

/// HTTPS. Serves `folder()/files` under /files, and the repositories in `folder()/git` under /git.
class WebServer : public Server {
 public:
  /// Requests must carry this Authorization header, unless it is empty.
  explicit WebServer(const std::string& authorization = "", bool wants_client_certificate = false);

  std::string url(std::string_view path) const { return "https://" + address() + std::string(path); }
  /// The ConfigMap that makes drover trust these servers.
  static Value trust(std::initializer_list<const Server*> servers);
  void publish(const Files& files) const;
  /// Answers the URL.
  std::string publish(const GitRepository& repository, const std::string& name) const;
  /// Sends /moved/PATH to this URL and /PATH.
  void redirect_to(const std::string& url) const { folder_.write({{"redirect", url}}); }
  /// Those since the last call, as "METHOD PATH AUTHORIZATION".
  std::vector<std::string> take_requests() const;
};

/// Lets this user in with the key `folder()/client`.
class SshServer : public Server {
 public:
  SshServer();

  std::string url(const GitRepository& repository) const;
  std::string known_hosts() const;
};

class ProxyServer : public Server {
 public:
  ProxyServer();
};

/// An OCI registry over HTTPS. With a password it takes tokens only, which it leaves to another server to hand out.
class Registry : public Server {
 public:
  explicit Registry(const std::string& password = "");

  /// Uploads an artifact with one layer, and answers its digest.
  std::string push(const std::string& repository, const std::string& tag, const std::string& layer,
                   bool is_chart = true) const;
  /// The ConfigMap that makes drover trust the registry and its token server.
  Value trust() const;

 private:
  std::string token_;
  std::optional<WebServer> tokens_;
};

}  // namespace drover::test
