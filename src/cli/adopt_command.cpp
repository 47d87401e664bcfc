#include "cli/adopt_command.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/text.hpp"
#include "cli/consent.hpp"
#include "cli/plan_output.hpp"
#include "cli/workspace.hpp"
#include "hub/argo_presence.hpp"
#include "hub/examiner.hpp"
#include "hub/replicas.hpp"
#include "sync/hub_reader.hpp"
#include "value/json.hpp"

namespace drover::cli {
namespace {

using Verdict = hub::Finding::Verdict;

struct AdoptFlags {
  std::vector<std::string> names;
  std::vector<std::string> application_namespaces;
  bool yes = false;
  bool dry_run = false;
  bool undo = false;
  bool ocm_placement = false;
};

bool is_to_take(const hub::Examination& one) {
  return one.finding.verdict() != Verdict::Refused && !one.adoption->hand_overs.empty();
}

std::string format_findings(const std::vector<hub::Finding>& findings, const Palette& paint) {
  std::string text;
  review::Report report;
  std::array<size_t, 3> counts{};
  for (const hub::Finding& finding : findings) {
    constexpr std::array styles{Style::Green, Style::Yellow, Style::Red};
    const auto verdict = static_cast<size_t>(finding.verdict());
    if (finding.kind == "Application") ++counts.at(verdict);
    text += paint(Style::Bold, finding.kind + " " + finding.key) + ": " + paint(styles.at(verdict), finding.summary()) +
            "\n";
    for (const std::string& remark : finding.remarks) text += "    " + paint(Style::Dim, remark) + "\n";
    std::ranges::copy(finding.changes, std::back_inserter(report.changes));
  }
  if (!report.empty()) text += "\n" + format_text(report, true, paint);
  return text + fmt::format("\nApplications: {} the same, {} would change, {} cannot be taken.\n", counts[0], counts[1],
                            counts[2]);
}

class AdoptCommand {
 public:
  AdoptCommand(const CommonOptions& common, const AdoptFlags& flags)
      : common_(common),
        flags_(flags),
        mirror_({.hub = kube::Kubeconfig::load(common.kubeconfig).connection(common.context),
                 .hub_namespace = common.hub_namespace,
                 .repositories = repository_options(common, false),
                 .rendering = renderer_options(common, ""),
                 .application_namespaces = flags.application_namespaces}) {
    net::run(hub::load_as_it_is(mirror_));
  }

  int take_over() {
    net::run(examine());
    if (!is_json_) print(format_findings(findings_, Palette(stdout)));
    const size_t waiting = std::ranges::count_if(examinations_, is_to_take);
    if (waiting > 0 && !only_reports_) {
      require_argo_stopped(false);
      if (!flags_.yes) {
        require_consent(fmt::format("Take over {}? Only metadata changes now, and `drover serve` syncs afterwards.",
                                    count_of(waiting, "Application")));
      }
      require_argo_stopped(true);
      // The values that were found to stay are those of this key.
      if (net::run(sync::offer_random_key(mirror_.client, mirror_.secret())) != mirror_.secret())
        throw Error({}, "another drover has set the hub's random key meanwhile: run this again");
      finish(net::for_each(examinations_, [this](const hub::Examination& one) { return take(one); }));
    }
    Value document = Value::map({{"adopted", to_list(done_)}, {"findings", Value::list()}});
    for (const hub::Finding& finding : findings_) document.edit("findings").push_back(to_value(finding));
    const bool is_whole = std::ranges::count(findings_, Verdict::Refused, &hub::Finding::verdict) == 0;
    return conclude(document, "Took over") && is_whole ? 0 : 1;
  }

  int give_back() {
    const std::vector<Value> applications = chosen_applications();
    if (only_reports_) throw Error({}, "--undo has no report, so it takes no --dry-run, and -o json only with --yes");
    if (net::run(hub::has_replicas(mirror_.client, mirror_.ns())))
      throw Error({}, "drover serve still runs on this hub, and would take the objects again: stop it first");
    if (!flags_.yes) {
      require_consent(fmt::format("Give {} back to Argo CD?", count_of(applications.size(), "Application")));
    }
    finish(net::for_each(applications, [this](const Value& one) { return give_one_back(one); }));
    return conclude(Value::map({{"returned", to_list(done_)}}), "Gave back") ? 0 : 1;
  }

 private:
  std::vector<Value> chosen_applications() const {
    std::vector<Value> chosen =
        flags_.names.empty() ? mirror_.objects().all(fleet::HubKind::Application) : std::vector<Value>();
    std::set<std::string> keys;
    for (const std::string& name : flags_.names) keys.insert(contains(name, "/") ? name : mirror_.ns() + "/" + name);
    for (const std::string& key : keys) {
      const size_t slash = key.find('/');
      const Value* found =
          mirror_.objects().find(fleet::HubKind::Application, key.substr(0, slash), key.substr(slash + 1));
      if (found == nullptr) throw Error({}, "the hub has no Application {}", key);
      chosen.push_back(*found);
    }
    for (const std::string& name : common_.clusters) {
      if (mirror_.clusters()->named(name) == nullptr) throw Error({}, "--cluster: the hub has no cluster {}", name);
    }
    const auto is_wanted = cluster_filter(common_);
    std::erase_if(chosen, [&](const Value& application) {
      const auto cluster = attempt({}, [&](Diagnostics&) { return destination_of(application); });
      return cluster.value ? !is_wanted(*cluster.value) : !common_.clusters.empty();
    });
    return chosen;
  }

  fleet::Cluster destination_of(const Value& application) const {
    return mirror_.clusters()->resolve(application["spec"]["destination"]);
  }

  net::Task<> examine() {
    ProgressLine progress;
    hub::Examiner examiner(mirror_, renderer_options(common_, ""));
    std::set<std::string> repositories;
    const std::vector<Value> applications = chosen_applications();
    if (flags_.names.empty() && common_.clusters.empty())
      findings_ = co_await examiner.examine_hub(flags_.ocm_placement, repositories);
    co_await examiner.examine(applications, [&](hub::Examination one) {
      examinations_.push_back(std::move(one));
      progress.show(
          fmt::format("Compared {} of {}", examinations_.size(), count_of(applications.size(), "Application")));
    });
    std::ranges::sort(examinations_, {}, [](const hub::Examination& one) { return one.finding.key; });
    for (const hub::Examination& one : examinations_) findings_.push_back(one.finding);
  }

  void require_argo_stopped(bool may_ask) {
    if (const auto running = net::run(hub::find_running_argo(mirror_.client, mirror_.discovery, mirror_.ns(), may_ask)))
      throw Error(*running);
  }

  net::Task<> take(const hub::Examination& one) try {
    if (!is_to_take(one)) co_return;
    co_await adopt(*one.link, *one.adoption);
    done_.insert(one.finding.key);
  } catch (const std::exception& error) {
    failures_.push_back(error_at({}, "Application {}: {}", one.finding.key, error.what()));
  }

  net::Task<> give_one_back(const Value& application) try {
    const std::shared_ptr<hub::ClusterLink> link = mirror_.pool.open(destination_of(application));
    Diagnostics unsupported;
    const sync::ArgoTracking tracking = hub::argo_tracking_of(application, mirror_.objects(), mirror_.ns());
    if (co_await sync::give_back(*link, fleet::Application::parse(application, unsupported), tracking) > 0)
      done_.insert(fleet::key_of(application));
  } catch (const std::exception& error) {
    failures_.push_back(error_at({}, "Application {}: {}", fleet::key_of(application), error.what()));
  }

  void finish(net::Task<> work) {
    if (!net::run_until_terminated(std::move(work)))
      failures_.push_back({.message = "it was interrupted", .hint = "the same command takes it up again"});
  }

  /// False after a failure.
  bool conclude(Value document, std::string_view deed) const {
    document.set("diagnostics", to_value(failures_));
    document.set("format", 1);
    if (is_json_) print(to_json(document, "  ") + "\n");
    if (!is_json_ && !only_reports_) print(fmt::format("{} {}.\n", deed, count_of(done_.size(), "Application")));
    report(failures_);
    return failures_.empty();
  }

  const CommonOptions& common_;
  const AdoptFlags& flags_;
  const bool is_json_ = common_.format == Format::Json;
  const bool only_reports_ = flags_.dry_run || (is_json_ && !flags_.yes);
  hub::Mirror mirror_;
  std::vector<hub::Examination> examinations_;
  std::vector<hub::Finding> findings_;
  std::set<std::string> done_;
  Diagnostics failures_;
};

}  // namespace

Command adopt_command(CommonOptions& common) {
  const auto flags = std::make_shared<AdoptFlags>();
  const Flags own{
      {"NAME", &flags->names, "", "Applications, also as NAMESPACE/NAME [all]"},
      {"-y,--yes", &flags->yes, "", "Do not ask"},
      {"--dry-run", &flags->dry_run, "", "Only report. Argo CD may be running"},
      {"--undo", &flags->undo, "", "Give the objects back to Argo CD"},
      {"--ocm-placement", &flags->ocm_placement, "", "Leave Placements to OCM's hub, and read its decisions"},
      {.names = "--application-namespaces",
       .target = &flags->application_namespaces,
       .type = "PATTERN",
       .help = "Also take the Applications in these namespaces",
       .splits_at_commas = true}};
  return {.name = "adopt",
          .summary = "Report where drover would differ from Argo CD, ask, and take over",
          .flags = own + tool_flags(common),
          .run =
              [&common, flags] {
                AdoptCommand command(common, *flags);
                return flags->undo ? command.give_back() : command.take_over();
              },
          .examples = {"adopt --dry-run", "adopt shop --yes", "adopt --undo"}};
}

}  // namespace drover::cli
