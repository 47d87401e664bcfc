#pragma once

#include <string>
#include <vector>

#include "cli/remote/group.hpp"

// What the subcommands of `drover app` and `drover appset` share.
namespace drover::cli::remote {

/// One Application or ApplicationSet.
struct AppName {
  /// `text` is NAME or NAMESPACE/NAME.
  AppName(std::string_view text, std::string default_namespace);
  explicit AppName(const Value& object);

  /// "namespace/name", or the name alone.
  std::string qualified() const { return ns.empty() ? name : ns + "/" + name; }
  /// The Application's path, or that of a part of it.
  std::string path(std::string_view part = {}) const;
  /// With the Application's namespace.
  Value query(Value more = {}) const;

  std::string ns;
  std::string name;
};

/// The flags that name applications.
struct AppChoice {
  std::string name;
  Words names;
  std::string ns;
  std::string selector;
  Words projects;

  Flags one_flags(const CommonOptions& common);
  Flags several_flags(const CommonOptions& common);
  Flag namespace_flag();

  AppName one() const { return {name, ns}; }
  /// Those named, or else those that the selector and the projects match. Throws Error if there are none.
  std::vector<AppName> several(Client& client) const;
};

/// The flags that choose other content than an Application's spec does.
struct Content {
  std::string revision;
  Words revisions;
  Words positions;
  Words source_names;
  std::string local;
  std::string local_root;

  Flags flags();
  bool empty() const {
    return revision.empty() && revisions.empty() && positions.empty() && source_names.empty() && local.empty();
  }
  /// `revision`, or `revisions` and `sourcePositions`, for a request. Throws Error if they do not fit.
  Value parameters(const Value& application) const;
  /// The objects at those revisions, or rendered here from the local folder.
  std::vector<Value> objects(Client& client, const Value& application) const;
};

Flags refresh_flags(bool& normal, bool& hard);
Value refresh_query(bool normal, bool hard);

/// The objects as the API passes them: a list of JSON texts.
Value to_manifests(const std::vector<Value>& objects);
/// `argocd`'s flags for how it compares, which drover refuses.
Flags diff_tuning_flags();
/// Prints how the cluster differs from the content. False if it does not.
bool print_differences(Client& client, const Value& application, const Content& content);

/// Says so if an ApplicationSet will undo a change to the Application.
void warn_if_generated(const Value& application);

/// "created", "updated" or "unchanged". `before` is null if there was none.
std::string_view effect_of(const Value& before, const Value& after);

/// Parts of `drover app`.
Command app_sync_commands(const CommonOptions& common);
Command app_content_commands(const CommonOptions& common);

}  // namespace drover::cli::remote
