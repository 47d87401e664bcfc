#pragma once

#include <optional>
#include <string>

#include "check/inspection.hpp"
#include "check/rules.hpp"
#include "check/secrets.hpp"
#include "cli/workspace.hpp"
#include "sync/fleet_plan.hpp"

namespace drover::cli {

/// The PATH arguments, expanded and checked as far as `common.checks` says. It keeps every position alive.
class Survey {
 public:
  /// Throws Error for a bad flag or configuration file.
  Survey(const CommonOptions& common, source::RepositoryOptions sources);

  /// Without a hub. Charts give the same objects on every run.
  void expand_offline(Time now);
  /// With what the hub holds, and what each cluster serves.
  net::Task<> expand_live(sync::Sessions& sessions);

  /// Renders one of the expansion's Applications again. It blocks, and the event loop must run if the survey is live.
  Outcome<render::Rendered> trace(const fleet::Target& target);

  /// Those of the inputs and of the expansion.
  Diagnostics diagnostics() const;
  check::SecretValues secret_values() const;

  source::Repositories repositories;
  Inputs inputs;
  fleet::HubObjects context;  ///< what the live hub stores
  fleet::Expansion expansion;
  check::Inspection inspection;
  size_t silenced = 0;  ///< warnings that were left out
  std::string random_key = "offline";
  bool key_is_new = false;

 private:
  net::Task<> read_key(sync::Session& hub);
  void expand();
  void silence(Diagnostics& diagnostics);

  const CommonOptions& common_;
  std::filesystem::path configuration_file_;
  check::Silencer silencer_;
  std::vector<std::shared_ptr<const void>> schema_sources_;
  fleet::ExpandOptions options_;
  check::InspectionOptions inspection_options_;
  std::optional<render::Renderer> renderer_;
};

}  // namespace drover::cli
