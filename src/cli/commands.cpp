#include "cli/commands.hpp"

namespace drover::cli {

std::vector<Command> all_commands(CommonOptions& common) {
  std::vector<Command> all;
  all.push_back(render_command(common));
  all.push_back(expand_command(common));
  all.push_back(check_command(common));
  all.push_back(explain_command(common));
  all.push_back(plan_command(common));
  all.push_back(show_command(common));
  all.push_back(apply_command(common));
  all.push_back(import_command(common));
  all.push_back(serve_command(common));
  all.push_back(approve_command(common));
  all.push_back(hold_command(common));
  all.push_back(release_command(common));
  all.push_back(rollout_command(common));
  all.push_back(cluster_command(common));
  all.push_back(sandbox_command());
  return all;
}

}  // namespace drover::cli
