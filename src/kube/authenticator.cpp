#include "kube/authenticator.hpp"

#include <future>
#include <thread>

#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "value/diagnostic.hpp"
#include "value/json.hpp"

namespace drover::kube {
namespace {

using namespace std::chrono_literals;

Value cluster_info(const Connection& connection) {
  Value info = Value::map({{"server", connection.server},
                           {"certificate-authority-data", to_base64(connection.transport.authority)},
                           {"insecure-skip-tls-verify", connection.transport.insecure},
                           {"tls-server-name", connection.transport.server_name},
                           {"proxy-url", connection.transport.proxy}});
  for (const Value& extension : connection.exec_cluster["extensions"].items()) {
    if (extension["name"] == "client.authentication.k8s.io/exec") info.set("config", extension["extension"]);
  }
  return info;
}

Credentials run_plugin(const Connection& connection) {
  const Value& exec = connection.exec;
  const std::string program = exec["command"].string();
  Value request = Value::map({{"apiVersion", exec["apiVersion"]}, {"kind", "ExecCredential"}});
  request.edit("spec").set("interactive", false);
  if (exec["provideClusterInfo"].boolean()) request.edit("spec").set("cluster", cluster_info(connection));

  Command command{.arguments = {program}, .environment = {{"KUBERNETES_EXEC_INFO", to_json(request)}}, .timeout = 2min};
  for (const Value& argument : exec["args"].items()) command.arguments.push_back(argument.string());
  for (const Value& variable : exec["env"].items()) {
    command.environment[variable["name"].string()] = variable["value"].string();
  }
  const Completed done = run_command(command);
  if (done.status != 0) throw Error({}, "the credential plugin {} failed: {}", program, trim(done.errors));

  const Value status =
      attempt({}, [&](Diagnostics&) { return parse_json(done.output)["status"]; }).value.value_or(Value());
  Credentials credentials{.certificate = status["clientCertificateData"].string(),
                          .key = status["clientKeyData"].string(),
                          .expires = parse_time(status["expirationTimestamp"].text())};
  if (!status["token"].text().empty()) {
    credentials.authorization = "Bearer " + status["token"].string();
  } else if (credentials.certificate.empty()) {
    throw Error({}, "the credential plugin {} gave no ExecCredential with a token or a certificate", program);
  }
  return credentials;
}

/// A plugin waits for its provider, so it has a thread of its own, where the pool's would be missed by other clusters.
/// Only a few start at once, and one that hangs soon makes way.
net::Task<Credentials> ask_plugin(const Connection& connection) {
  thread_local net::Semaphore turns(size_t{std::thread::hardware_concurrency()} * 4 + 8);
  net::Semaphore::Permit turn = co_await turns.acquire();
  const net::Subscription patience = net::after(3s, [&] { turn.reset(); });
  std::packaged_task<Credentials()> work([connection] { return run_plugin(connection); });
  std::future<Credentials> answer = work.get_future();
  const auto done = std::make_shared<net::Signal>();
  std::thread([work = std::move(work), reply = net::mailbox(), weak = std::weak_ptr(done)]() mutable {
    work();
    reply([weak] {
      if (const auto waiting = weak.lock()) waiting->notify();
    });
  }).detach();
  co_await done->wait();
  co_return answer.get();
}

}  // namespace

bool Authenticator::fresh() const {
  return credentials_ && (!credentials_->expires || current_time() < *credentials_->expires);
}

net::Task<> Authenticator::renew() {
  if (fresh()) co_return;
  Credentials renewed;
  if (!connection_.token_file.empty()) {
    renewed = {.authorization = fmt::format("Bearer {}", trim(read_file(connection_.token_file))),
               .expires = current_time() + 1min};
  } else if (!connection_.token.empty()) {
    renewed.authorization = "Bearer " + connection_.token;
  } else if (!connection_.basic.empty()) {
    renewed.authorization = "Basic " + to_base64(connection_.basic);
  } else if (connection_.exec.is_map()) {
    renewed = co_await ask_plugin(connection_);
  }
  credentials_ = std::make_shared<Credentials>(std::move(renewed));
}

net::Task<std::shared_ptr<const Credentials>> Authenticator::current() {
  if (!fresh()) co_await renewals_.run([this] { return renew(); });
  while (!credentials_) co_await renewals_.run([this] { return renew(); });
  co_return credentials_;
}

bool Authenticator::reject(const std::shared_ptr<const Credentials>& refused) {
  if (connection_.token_file.empty() && !connection_.exec.is_map()) return false;
  if (credentials_ == refused) credentials_.reset();
  return true;
}

}  // namespace drover::kube
