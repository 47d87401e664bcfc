#include <algorithm>

#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "cli/planning.hpp"
#include "cli/survey.hpp"
#include "review/branch.hpp"
#include "source/path.hpp"

namespace drover::cli {
namespace {

namespace fs = std::filesystem;

/// With an `index`, git leaves the checkout's own alone. Empty if it fails.
std::optional<std::string> git(const fs::path& checkout, std::vector<std::string> arguments,
                               const fs::path& index = {}) {
  arguments.insert(arguments.begin(), {"git", "--git-dir=" + (checkout / ".git").string(), "-c",
                                       "core.sparseCheckout=false", "-c", "core.splitIndex=false"});
  drover::Command command{.arguments = std::move(arguments), .folder = checkout};
  if (!index.empty()) command.environment["GIT_INDEX_FILE"] = index;
  const Completed done = run_command(command);
  return done.status == 0 ? std::optional<std::string>(trim(done.output)) : std::nullopt;
}

/// What the other branch has gained since is no effect of this one. A shallow clone may not know where they parted.
std::string find_base(const fs::path& checkout, const std::string& revision) {
  const auto commit = git(checkout, {"rev-parse", "--verify", "--quiet", "--end-of-options", revision + "^{commit}"});
  if (!commit) {
    throw Error(Diagnostic{.message = fmt::format("--base: this checkout has no commit {}", revision),
                           .hint = "fetch it first: pipelines often clone only the last commit of one branch"});
  }
  return git(checkout, {"merge-base", *commit, "HEAD"}).value_or(*commit);
}

/// Through git itself, so that attributes and filters make of the files what they make of the checkout's.
void export_commit(const fs::path& checkout, const std::string& commit, const fs::path& into) {
  const TemporaryFolder scratch;
  const fs::path index = scratch.path() / "index";
  const std::string work_tree = "--work-tree=" + into.string();
  if (!git(checkout, {work_tree, "read-tree", "--no-recurse-submodules", commit}, index) ||
      !git(checkout, {work_tree, "checkout-index", "--all"}, index)) {
    throw Error({}, "--base: git cannot check out commit {} of {}", commit, checkout.string());
  }
  const std::string listing =
      fs::exists(into / ".gitmodules") ? git(checkout, {"ls-tree", "-rz", commit}).value_or("") : "";
  for (const std::string_view entry : split(listing, '\0')) {
    constexpr std::string_view submodule = "160000 commit ";
    const size_t tab = entry.find('\t');
    if (!entry.starts_with(submodule) || !fs::exists(checkout / entry.substr(tab + 1) / ".git")) continue;
    export_commit(checkout / entry.substr(tab + 1), std::string(entry.substr(submodule.size(), tab - submodule.size())),
                  into / entry.substr(tab + 1));
  }
}

/// The checkout as it was at a commit, with the same remotes and history.
class FormerCheckout {
 public:
  FormerCheckout(fs::path checkout, std::string commit) : checkout_(std::move(checkout)), commit_(std::move(commit)) {
    export_commit(checkout_, commit_, root());
    write_file(root() / ".git", "gitdir: " + git(checkout_, {"rev-parse", "--absolute-git-dir"}).value_or("") + "\n");
  }

  const fs::path& root() const { return folder_.path(); }

  /// What lies outside the checkout, or is not in Git, is the same on both sides.
  fs::path counterpart(const fs::path& path) const {
    const fs::path real = fs::weakly_canonical(fs::absolute(path));
    const bool is_versioned =
        source::find_checkout(real) == checkout_ && !git(checkout_, {"check-ignore", "-q", "--", real});
    return is_versioned ? (root() / real.lexically_relative(checkout_)).lexically_normal() : path;
  }

  /// A branch that mends the base must be able to pass.
  Diagnostic as_warning(Diagnostic error) const {
    const fs::path file = fs::absolute(error.location.file).lexically_normal();
    if (source::is_within(file.string(), root().string())) error.location.file = file.lexically_relative(root());
    return {.severity = Severity::Warning,
            .message = fmt::format("at the base, commit {:.12}: {}", commit_, to_string(error)),
            .rule = "broken-base"};
  }

 private:
  fs::path checkout_;
  std::string commit_;
  TemporaryFolder folder_;
};

}  // namespace

Outcome<review::Report> plan_branch(const CommonOptions& common, const std::string& revision) {
  source::RepositoryOptions repositories = repository_options(common, true);
  if (const fs::path own = source::find_checkout(common.paths.front()); !own.empty()) repositories.checkout = own;
  if (repositories.checkout.empty())
    throw Error({}, "--base needs a Git checkout, and {} is in none", common.paths.front());
  repositories.merges_into = revision;
  const std::string commit = find_base(repositories.checkout, revision);
  const Time now = current_time();
  Survey head(common, repositories);
  head.expand_offline(now);

  const FormerCheckout former(repositories.checkout, commit);
  CommonOptions before = common;
  before.paths.clear();
  before.checks = Checks::None;
  for (const std::string& path : common.paths) {
    if (const fs::path then = former.counterpart(path); fs::exists(then)) before.paths.push_back(then);
  }
  repositories.checkout = former.root();
  for (auto& [url, folder] : repositories.mapped) folder = former.counterpart(folder);
  Survey base(before, repositories);
  base.expand_offline(now);

  Outcome<review::Report> outcome =
      review::compare({base.expansion, base.inputs.others, base.inputs.complete},
                      {head.expansion, head.inputs.others, head.inputs.complete}, cluster_filter(common));
  outcome.value->base = commit;
  Diagnostics diagnostics = head.diagnostics();
  append(diagnostics, outcome.diagnostics);
  // A cluster that the branch adds or removes is declared on one side only.
  const Diagnostics unknown_before = unknown_clusters(common, base.expansion);
  for (const Diagnostic& unknown : unknown_clusters(common, head.expansion)) {
    if (std::ranges::count(unknown_before, unknown) > 0) diagnostics.push_back(unknown);
  }
  for (const Diagnostic& diagnostic : base.diagnostics()) {
    if (diagnostic.severity == Severity::Error) diagnostics.push_back(former.as_warning(diagnostic));
  }
  outcome.diagnostics = std::move(diagnostics);
  return outcome;
}

}  // namespace drover::cli
