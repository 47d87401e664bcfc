#include "source/git_command.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include <re2/re2.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "source/url.hpp"

namespace drover::source {
namespace {

/// One run of git. Secrets reach it through its environment and through files that go with this object.
class GitRun {
 public:
  explicit GitRun(std::vector<std::string> arguments) {
    command.arguments = std::move(arguments);
    command.arguments.insert(command.arguments.begin(), "git");
    // A Git hook sets the first of these, and the last would print credentials.
    for (const char* name : {"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY",
                             "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_NAMESPACE",
                             "GIT_DEFAULT_HASH", "GIT_TRACE", "GIT_TRACE_CURL", "GIT_CURL_VERBOSE"}) {
      command.environment[name] = std::nullopt;
    }
    command.environment.insert({{"LC_ALL", "C"},
                                {"GIT_TERMINAL_PROMPT", "0"},
                                {"GIT_ASKPASS", ""},
                                {"SSH_ASKPASS_REQUIRE", "never"},
                                {"GCM_INTERACTIVE", "never"}});
    const std::string inherited = environment("GIT_CONFIG_COUNT");
    std::from_chars(inherited.data(), inherited.data() + inherited.size(), settings_);
  }

  void use_http(const Url& url, const Access& access) {
    configure("http.lowSpeedLimit", "1");
    configure("http.lowSpeedTime", "60");
    const net::Transport& transport = access.transport;
    if (!transport.proxy.empty()) configure("http.proxy", transport.proxy);
    if (transport.insecure) command.environment["GIT_SSL_NO_VERIFY"] = "1";
    pass_as_file("GIT_SSL_CAINFO", transport.authority);
    pass_as_file("GIT_SSL_CERT", transport.certificate);
    pass_as_file("GIT_SSL_KEY", transport.key);
    if (access.authorization().empty()) return;

    if (access.force_basic || !access.bearer_token.empty()) {
      configure("http.extraHeader", "Authorization: " + access.authorization());
      // Git would send the header on to whichever host it is redirected to.
      configure("http.followRedirects", "false");
    } else if (access.password.empty() && url.user == access.username) {
      // The name may be a token, or it may choose among the logins of the user's own helpers.
      configure("credential." + url.origin() + ".username", access.username);
      add_helper(url, access);
    } else {
      // This turns off the user's helpers, which would store the password.
      configure("credential.helper", "");
      add_helper(url, access);
    }
  }

  void use_ssh(const Access& access) {
    if (!access.transport.proxy.empty()) throw Error({}, "a proxy is not supported for SSH");
    std::string options;
    if (!access.ssh_key.empty()) {
      pass_as_file("DROVER_SSH_KEY", access.ssh_key);
      options += R"( -i "$DROVER_SSH_KEY" -o IdentitiesOnly=yes)";
    }
    if (access.transport.insecure) {
      options += " -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=ERROR";
    } else if (!access.known_hosts.empty()) {
      pass_as_file("DROVER_KNOWN_HOSTS", access.known_hosts);
      options += R"( -o StrictHostKeyChecking=yes -o "GlobalKnownHostsFile=\"$DROVER_KNOWN_HOSTS\"")";
    }
    if (options.empty()) return;
    const std::string program = environment("GIT_SSH_COMMAND");
    command.environment["GIT_SSH_COMMAND"] = (program.empty() ? "ssh" : program) + " -o BatchMode=yes" + options;
  }

  Command command;

 private:
  void configure(const std::string& key, const std::string& value) {
    command.environment[fmt::format("GIT_CONFIG_KEY_{}", settings_)] = key;
    command.environment[fmt::format("GIT_CONFIG_VALUE_{}", settings_)] = value;
    command.environment["GIT_CONFIG_COUNT"] = std::to_string(++settings_);
  }

  /// The helper answers for this server only, so a redirect does not take the password along.
  void add_helper(const Url& url, const Access& access) {
    configure("credential." + url.origin() + ".helper",
              R"(!f() { printf 'username=%s\npassword=%s\n' "$DROVER_USERNAME" "$DROVER_PASSWORD"; }; f)");
    command.environment["DROVER_USERNAME"] = access.username.empty() ? "x-access-token" : access.username;
    command.environment["DROVER_PASSWORD"] = access.password;
  }

  void pass_as_file(const std::string& variable, const std::string& text) {
    if (text.empty()) return;
    if (!secrets_) secrets_.emplace();
    // OpenSSH reads no key that has CRLF or lacks the last line break.
    write_file(secrets_->path() / variable, replace_all(text, "\r", "") + "\n");
    command.environment[variable] = secrets_->path() / variable;
  }

  int settings_ = 0;
  std::optional<TemporaryFolder> secrets_;
};

/// Git's complaint on one line, the same on every try.
std::string summarize(std::string errors) {
  static const RE2 noise(
      R"((?m)^(fatal|error|remote): | after \d+ ms|^(hint: .*|Please make sure you have.*|and the repository exists.*))");
  static const RE2 breaks(R"(\s+)");
  constexpr size_t longest = 600;
  RE2::GlobalReplace(&errors, noise, "");
  RE2::GlobalReplace(&errors, breaks, " ");
  std::erase_if(errors, [](unsigned char c) { return c < ' '; });
  return std::string(trim(errors).substr(0, longest));
}

}  // namespace

Completed run_git(const std::filesystem::path& git_folder, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), "--git-dir=" + git_folder.string());
  return run_command(GitRun(std::move(arguments)).command);
}

void require_git_url(const std::string& url) {
  constexpr std::array<std::string_view, 6> schemes{"https", "http", "ssh", "git", "file", ""};
  static const RE2 misleading(R"(^$|^[-~]|^[A-Za-z0-9+.-]*::|[\x00-\x1F])");
  const Url parts = Url::parse(url);
  if (RE2::PartialMatch(url, misleading) || parts.host.starts_with('-') || parts.user.starts_with('-') ||
      std::ranges::find(schemes, parts.scheme) == schemes.end()) {
    throw Error({}, "\"{}\" is not an HTTPS, SSH or local address of a Git repository", without_credentials(url));
  }
}

std::string run_git_against(const std::string& url, const Access& access, std::vector<std::string> options,
                            const std::vector<std::string>& references, Duration timeout) {
  options.insert(options.end(), {"--", without_credentials(url)});
  options.insert(options.end(), references.begin(), references.end());
  GitRun run(std::move(options));
  run.command.timeout = timeout;
  std::string problem;
  try {
    const Url parts = Url::parse(url);
    if (parts.is_http()) run.use_http(parts, access);
    if (parts.scheme == "ssh") run.use_ssh(access);
    Completed done = run_command(run.command);
    if (done.status == 0) return std::move(done.output);
    problem = std::move(done.errors);
  } catch (const std::exception& exception) {
    problem = exception.what();
  }
  throw Error({}, "cannot fetch {}: {}", without_credentials(url), summarize(access.redact(problem)));
}

}  // namespace drover::source
