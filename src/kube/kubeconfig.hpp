#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kube/connection.hpp"
#include "value/position.hpp"

namespace drover::kube {

/// Kubeconfig files, merged as kubectl merges them: the first to give a name wins.
class Kubeconfig {
 public:
  /// From `file` if it is given, or else from those of $KUBECONFIG, or else from ~/.kube/config. Throws Error.
  static Kubeconfig load(const std::filesystem::path& file = {});
  explicit Kubeconfig(const std::vector<std::filesystem::path>& files);

  /// The current context of a kubeconfig that somebody else wrote, and which may therefore name no file and no command.
  /// Throws Error.
  static Connection self_contained(std::string text);

  /// "" means the current context, or the Pod's own credentials where there is none. Throws Error.
  Connection connection(std::string_view context) const;

  /// The context of this name, or else the first whose cluster has this server.
  std::optional<std::string> find_context(std::string_view name, std::string_view server) const;

 private:
  struct Section {
    Value fields;
    std::filesystem::path folder;  ///< that its relative paths start from

    std::filesystem::path path(std::string_view key) const;
    std::string pem(const std::string& key) const;
  };
  using Sections = std::map<std::string, Section, std::less<>>;

  void add(SourcePtr source, const std::filesystem::path& folder);
  static void add_user(const Section& user, Connection& connection);

  std::vector<SourcePtr> sources_;
  Sections clusters_;
  Sections users_;
  Sections contexts_;
  std::string current_;
};

}  // namespace drover::kube
