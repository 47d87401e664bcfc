#pragma once

#include <set>
#include <span>
#include <vector>

#include "gotemplate/run.hpp"
#include "render/helm/helm.hpp"

namespace drover::render::helm {

struct Plan;

/// Sprig's and Helm's. A template that calls them must run in an Engine.
const gotemplate::Functions& helm_functions();
std::span<const gotemplate::Function> conversion_functions();

/// Runs the templates of one release.
class Engine : public gotemplate::Run {
 public:
  /// The arguments must outlive it.
  Engine(const Plan& plan, const Value& values, const Options& options, const gotemplate::Options& run_options,
         Diagnostics& warnings);

  /// Of the plan's files.
  gotemplate::Output run_file(size_t index);
  Used inputs_used() const;

  gotemplate::Datum run_text(std::string_view text, gotemplate::Datum dot);
  gotemplate::Datum look_up(gotemplate::Arguments query);

 private:
  void on_exponent(Position written_at) override;

  const Plan& plan_;
  const Options& release_options_;
  Diagnostics& warnings_;
  gotemplate::Dict* release_;
  gotemplate::Datum capabilities_;
  std::vector<gotemplate::Dict*> tops_;  ///< `$` for each of the plan's parts
  std::set<std::shared_ptr<const gotemplate::Template>> texts_;
  std::set<std::pair<uint64_t, uint64_t>> warned_;
  bool looked_up_ = false;
};

}  // namespace drover::render::helm
