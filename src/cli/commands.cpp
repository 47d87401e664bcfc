#include "cli/commands.hpp"

#include "cli/adopt_command.hpp"
#include "cli/completion.hpp"
#include "cli/install_command.hpp"
#include "cli/reference.hpp"
#include "cli/remote/commands.hpp"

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
  all.push_back(adopt_command(common));
  all.push_back(serve_command(common));
  all.push_back(approve_command(common));
  all.push_back(hold_command(common));
  all.push_back(release_command(common));
  all.push_back(rollout_command(common));
  for (Command& command : remote::login_commands(common)) all.push_back(std::move(command));
  all.push_back(remote::app_command(common));
  all.push_back(remote::appset_command(common));
  all.push_back(cluster_command(common));
  all.push_back(remote::repo_command(common));
  all.push_back(remote::proj_command(common));
  all.push_back(remote::account_command(common));
  all.push_back(install_command(common));
  all.push_back(sandbox_command());
  all.push_back(completion_command());
  all.push_back(reference_command(common));
  return all;
}

}  // namespace drover::cli
