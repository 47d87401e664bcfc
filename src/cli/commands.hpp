#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "render/renderer.hpp"

// Each command answers its exit status, or throws.
namespace drover::cli {

int run_command_line(int argc, char** argv);

enum class Format : uint8_t { Text, Json };

/// The flags that commands share.
struct CommonOptions {
  std::string kubeconfig;
  std::string context;
  std::string hub_namespace = "argocd";
  std::vector<std::string> clusters;
  std::vector<std::string> repositories;  ///< URL=DIR
  std::vector<std::string> plugin_files;
  Format format = Format::Text;

  std::vector<std::string> paths;
  render::PathOptions rendering;
};

int render_command(const CommonOptions& common);
int expand_command(const CommonOptions& common, const std::string& out);

struct PlanFlags {
  bool detailed_exit_code = false;
  bool approve = false;
  bool yes = false;
  Duration timeout = std::chrono::minutes(5);
};
int plan_command(const CommonOptions& common, const PlanFlags& flags);
int apply_command(const CommonOptions& common, const PlanFlags& flags);

int serve_command(const CommonOptions& common, Duration poll);
int approve_command(const CommonOptions& common, const std::vector<std::string>& names);

struct SandboxFlags {
  std::string folder;
  int clusters = 3;
  std::string cluster;
};
enum class SandboxAction : uint8_t { Up, Down, Stop, Start, Simulate };
int sandbox_command(SandboxAction action, const SandboxFlags& flags);

}  // namespace drover::cli
