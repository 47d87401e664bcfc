#include "cli/install_command.hpp"

#include <algorithm>
#include <memory>

#include <fmt/format.h>
#include <re2/re2.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/command_line.hpp"
#include "cli/commands.hpp"
#include "cli/consent.hpp"
#include "cli/installation.hpp"
#include "cli/plan_output.hpp"
#include "cli/workspace.hpp"
#include "hub/installer.hpp"
#include "schema/schema.hpp"
#include "sync/applier.hpp"

namespace drover::cli {
namespace {

struct InstallFlags {
  std::string image;
  bool apply = false;
  bool yes = false;
  bool crds = false;
};

/// The chart of deploy/drover, which is built into the program.
class OwnChart {
 public:
  OwnChart(const CommonOptions& common, const std::string& image)
      : repositories_(repository_options(common, false)), options_(common.rendering) {
    const std::initializer_list<std::pair<std::string_view, std::string_view>> files{
#include "chart_files.inc"
    };
    for (const auto& [name, text] : files) write_file(path_ / name, text);
    options_.repositories = &repositories_;
    options_.chart.release = "drover";
    options_.chart.ns = common.hub_namespace;
    if (!image.empty()) options_.chart.set_literal.push_back("image=" + image);
  }

  /// These report their diagnostics, and are empty after an error.
  std::optional<std::string> text() const { return reported(render::render_path_as_text(path_, options_)); }
  std::optional<render::Rendered> objects() const { return reported(render::render_path(path_, options_)); }

  /// Names the chart's files as the project does, since the folder that they were read from goes.
  Diagnostics located(Diagnostics diagnostics) const {
    const std::string mark = folder_.path().filename().string() + "/";
    const auto rename = [&](Location& location) {
      if (const size_t at = location.file.find(mark); at != std::string::npos)
        location.file.replace(0, at + mark.size(), "deploy/");
    };
    for (Diagnostic& diagnostic : diagnostics) {
      rename(diagnostic.location);
      for (Note& note : diagnostic.trace) rename(note.location);
    }
    return diagnostics;
  }

 private:
  template <class T>
  std::optional<T> reported(Outcome<T> outcome) const {
    report(located(std::move(outcome.diagnostics)));
    return std::move(outcome.value);
  }

  TemporaryFolder folder_;
  std::filesystem::path path_ = folder_.path() / "drover";
  source::Repositories repositories_;
  render::PathOptions options_;
};

/// Reads the container's arguments as `serve` would, since a Pod that cannot start holds a rollout for half an hour.
void require_startable(const Value& deployment) {
  std::vector<std::string> words{"drover"};
  for (const Value& word : deployment["spec"]["template"]["spec"]["containers"].items()[0]["args"].items()) {
    // Only the kubelet knows what such a variable stands for.
    if (contains(word.text(), "$(")) return;
    words.push_back(word.string());
  }
  std::vector<char*> pointers;
  pointers.reserve(words.size());
  for (std::string& word : words) pointers.push_back(word.data());
  CommonOptions unused;
  Command serve = serve_command(unused);
  // What it would have run owns the flags' targets.
  serve.run = [owner = serve.run] { return 0; };
  if (run_command_line(static_cast<int>(pointers.size()), pointers.data(), {serve}, unused) != 0)
    throw Error({}, "`drover serve` would not start with these extraArgs");
}

int apply(const CommonOptions& common, const InstallFlags& flags, const OwnChart& chart, std::vector<Value> objects) {
  sync::Sessions sessions(kube::Kubeconfig::load(common.kubeconfig), common.context);
  const InstallationPlan plan = net::run(plan_installation(sessions, common.hub_namespace, std::move(objects)));
  Diagnostics problems = plan.hub.diagnostics;
  for (const sync::ApplicationPlan& one : plan.hub.applications) append(problems, one.diagnostics);
  review::Report changes = review::describe({plan.hub});
  for (review::Change& change : changes.changes) {
    if (kube::is_definition(change.id.type)) change.fields.clear();  // thousands of lines
  }
  print_report(changes, chart.located(problems), Format::Text);
  if (!plan.foreign_crds.empty())
    print(fmt::format("\nLeft alone, as drover did not install them: the CRDs {}.\n",
                      fmt::join(plan.foreign_crds, ", ")));
  if (has_errors(problems)) return 1;
  if (changes.totals().writes() == 0) return 0;

  if (!flags.yes) require_consent(fmt::format("Make these changes on {}?", sessions.hub().name()));
  const sync::Applied applied =
      net::run(sync::apply(sessions.hub(), plan.hub.applications.at(0), {.patience = std::chrono::minutes(1)}));
  report(chart.located(applied.diagnostics));
  if (applied.state == sync::Applied::State::Waiting) throw Error({}, "gave up waiting for {}", applied.waiting_for);
  if (applied.state != sync::Applied::State::Done) return 1;
  // Nothing is missing now, so this only waits until the CRDs are served.
  net::run(hub::install_missing(sessions.hub().client, sessions.hub().discovery, "kube-system"));
  print(flags.crds ? "\nApplied.\n"
                   : fmt::format("\nApplied. `kubectl -n {} rollout status deployment/drover` waits until it serves.\n",
                                 common.hub_namespace));
  return 0;
}

int install(const CommonOptions& common, const InstallFlags& flags) {
  static const RE2 dns_label("[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?");
  if (!RE2::FullMatch(common.hub_namespace, dns_label))
    throw Error({}, "--hub-namespace: \"{}\" cannot be a namespace's name", common.hub_namespace);
  if (!common.clusters.empty()) throw Error({}, "install takes no --cluster: --context chooses the hub");
  if (flags.yes && !flags.apply) throw Error({}, "--yes goes with --apply");
  if (flags.apply && common.format != Format::Text) throw Error({}, "--apply takes no --output");
  if (flags.crds && (!flags.image.empty() || common.rendering.chart != render::ChartFlags()))
    throw Error({}, "--crds takes no image and no values");

  const OwnChart chart(common, flags.image);
  const std::optional<render::Rendered> rendered = flags.crds ? render::Rendered() : chart.objects();
  if (!rendered) return 1;
  for (const Value& object : rendered->objects) {
    if (kind_of(object) == "Deployment") require_startable(object);
  }
  if (!flags.crds && !flags.apply && common.format == Format::Text) {
    const std::optional<std::string> text = chart.text();
    print(text.value_or(""));
    return text ? 0 : 1;
  }
  if (flags.apply) return apply(common, flags, chart, rendered->objects);
  print_objects(flags.crds ? schema::hub_crds() : rendered->objects, common.format);
  return 0;
}

}  // namespace

Command install_command(CommonOptions& common) {
  const auto flags = std::make_shared<InstallFlags>();
  const Flags own{{"--image", &flags->image, "IMAGE", "The image that you built, with its tag or digest"},
                  {"--apply", &flags->apply, "", "Show what would change on the hub, ask, and change it"},
                  {"-y,--yes", &flags->yes, "", "Do not ask"},
                  {"--crds", &flags->crds, "", "Only the CRDs"}};
  Flags values = chart_flags(common);
  std::erase_if(values,
                [](const Flag& flag) { return !flag.names.starts_with("--set") && flag.names != "-f,--values"; });
  return {.name = "install",
          .summary = "Print or apply the manifests that run drover on the hub",
          .flags = own + values,
          .run = [&common, flags] { return install(common, *flags); },
          .examples = {"install --image registry.example.test/drover:1 > drover.yaml",
                       "install --image registry.example.test/drover:1 --set deliverToHub=fleet --apply",
                       "install --crds --apply"}};
}

}  // namespace drover::cli
