#include "review/plan_file.hpp"

#include <algorithm>
#include <fstream>

#include "base/files.hpp"
#include "base/gzip.hpp"
#include "base/text.hpp"
#include "object/sensitive.hpp"
#include "review/json_words.hpp"
#include "review/plan_codec.hpp"
#include "review/restraint_codec.hpp"
#include "review/rollout_codec.hpp"
#include "review/sealing.hpp"
#include "sync/fleet_apply.hpp"
#include "value/json.hpp"

namespace drover::review {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view magic = "drover-plan ";
constexpr std::string_view format_version = "2";
/// It lacks only hooks, which a drover of its time would skip if it took a later plan for one of its own.
constexpr std::string_view first_format_version = "1";
constexpr size_t max_unpacked_bytes = size_t{1} << 30;

std::string pack(const Value& value) {
  const std::string text = to_json(value);
  if (text.size() > max_unpacked_bytes) throw Error({}, "the plan is over 1 GiB: save it in parts, with --cluster");
  return gzip(text);
}

Value unpack(std::string_view name, std::string_view bytes) {
  const std::optional<std::string> text = gunzip(bytes, max_unpacked_bytes);
  if (!text || text->size() > max_unpacked_bytes) throw Error({}, "the plan {} is damaged", name);
  return parse_json(*text);
}

std::string checksum_of(std::string_view body) {
  return "sha256 " + to_hex(sha256(body));
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

/// Source lines stay out, since the summary is not encrypted.
void add_errors(const Diagnostics& diagnostics, Value& owner) {
  for (const Diagnostic& diagnostic : diagnostics) {
    if (diagnostic.severity == Severity::Error) owner.edit("errors").push_back(to_string(diagnostic));
  }
}

Diagnostics errors_in(const Value& owner) {
  Diagnostics diagnostics;
  for (const Value& error : owner["errors"].items())
    diagnostics.push_back({.message = "when the plan was made: " + error.string()});
  return diagnostics;
}

/// The inventory's digest of a Secret that does not change would let a reader guess its values too.
bool has_secrets(const sync::ApplicationPlan& plan) {
  const auto is_secret = [](const Value& object) {
    return GroupKind::of(object).is("", "Secret") || has_sensitive_fields(object);
  };
  const auto is_for_secret = [&](const sync::Step& step) {
    return step.id.type.is("", "Secret") || is_secret(step.desired) || is_secret(step.live);
  };
  return std::ranges::any_of(plan.steps, is_for_secret) || std::ranges::any_of(plan.hooks, is_for_secret) ||
         std::ranges::any_of(plan.removal_hooks, is_secret) ||
         (plan.listed && std::ranges::any_of(plan.listed->removal_hooks, is_secret));
}

std::string stored_passphrase(const fs::path& file) {
  const std::string text = read_file(file);
  if (trim(text).empty()) throw Error({}, "the key in {} is empty", file.string());
  return std::string(trim(text));
}

/// Of two processes that make the key at once, both must use the one that stays.
std::string ensure_passphrase(const fs::path& file) {
  // Without a home it would land in the working directory, and so be committed or archived with the plan.
  if (file.is_relative()) throw Error({}, "the plan needs a key, and HOME is not set: set DROVER_PLAN_KEY");
  if (!fs::exists(file)) {
    const fs::path draft = file.string() + "." + to_hex(random_bytes(4));
    write_file(draft, to_hex(random_bytes(32)) + "\n");
    std::error_code taken;
    fs::create_hard_link(draft, file, taken);
    fs::remove(draft);
  }
  return stored_passphrase(file);
}

}  // namespace

PlanKey PlanKey::from_environment() {
  const fs::path chosen = environment("XDG_CONFIG_HOME");
  return {std::string(trim(environment("DROVER_PLAN_KEY"))),
          (chosen.is_relative() ? fs::path(environment("HOME")) / ".config" : chosen) / "drover/plan.key"};
}

std::string encode_plan_file(const SavedPlan& plan, const PlanKey& key) {
  Value summary = Value::map({{"report", to_value(describe(plan.clusters))}});
  Value work = Value::map({{"hubIdentity", plan.hub_identity}, {"randomKey", to_base64(plan.random_key)}});
  if (const Value checks = plan.settings.health_data(); checks.is_map()) work.set("settings", checks);
  bool sealed = !key.given.empty() || !plan.random_key.empty();
  add_errors(plan.diagnostics, summary);
  for (const sync::ClusterPlan& cluster : plan.clusters) {
    Value entry = Value::map({{"aliases", to_list(cluster.aliases)},
                              {"identity", cluster.identity},
                              {"name", cluster.cluster},
                              {"server", cluster.server}});
    add_errors(cluster.diagnostics, entry);
    for (const sync::ApplicationPlan& application : cluster.applications) {
      add_errors(application.diagnostics, entry);
      if (!sync::has_work(application)) continue;
      sealed = sealed || has_secrets(application);
      work.edit("clusters").edit(cluster.cluster).push_back(encode_plan(application));
    }
    summary.edit("clusters").push_back(std::move(entry));
  }
  for (const sync::PlannedRollout& rollout : plan.rollouts) work.edit("rollouts").push_back(encode_rollout(rollout));
  work.set("hubNamespace", plan.hub_namespace);
  work.set("restraints", encode_restraints(plan.restraints));
  summary.set("sealed", sealed);
  const std::string head = pack(summary);
  std::string tail = pack(work);
  if (sealed) tail = seal(tail, key.given.empty() ? ensure_passphrase(key.file) : key.given, sha256(to_json(summary)));
  const std::string body = fmt::format("{}\n", head.size()) + head + tail;
  return fmt::format("{}{}\n{}\n", magic, format_version, checksum_of(body)) + body;
}

bool is_plan_file(const fs::path& path) {
  if (!fs::is_regular_file(path)) return false;
  std::string start(magic.size(), '\0');
  std::ifstream file(path, std::ios::binary);
  start.resize(file.read(start.data(), std::ssize(start)).gcount());
  const bool is_named_as_manifests =
      path.extension() == ".yaml" || path.extension() == ".yml" || path.extension() == ".json";
  return magic.starts_with(start) && (!start.empty() || !is_named_as_manifests);
}

PlanFile::PlanFile(std::string name, std::string_view bytes) : name_(std::move(name)) {
  if (!magic.starts_with(bytes.substr(0, magic.size())))
    throw Error({}, "{} is not a saved plan, or is damaged", name_);
  const std::string_view heading = take_line(bytes);
  const std::string_view version = heading.substr(std::min(magic.size(), heading.size()));
  const bool is_known = version == format_version || version == first_format_version;
  if (!is_known && !version.empty() && version.find_first_not_of("0123456789") == std::string_view::npos) {
    throw Error(Diagnostic{
        .message = fmt::format("the plan {} has format {}, and this drover reads {}", name_, version, format_version),
        .hint = "use the newer release of drover that made it, or make a new plan"});
  }
  const std::string_view checksum = take_line(bytes);
  if (!is_known || checksum != checksum_of(bytes)) {
    throw Error({}, "the plan {} is damaged: its checksum does not match", name_);
  }
  const size_t head_size = std::strtoull(std::string(take_line(bytes)).c_str(), nullptr, 10);
  summary_ = unpack(name_, bytes.substr(0, head_size));
  work_ = bytes.substr(std::min(head_size, bytes.size()));
}

Report PlanFile::report() const {
  return report_from(summary_["report"]);
}

SavedPlan PlanFile::outline() const {
  SavedPlan plan{.diagnostics = errors_in(summary_)};
  for (const Value& cluster : summary_["clusters"].items()) {
    plan.clusters.push_back({.cluster = cluster["name"].string(),
                             .diagnostics = errors_in(cluster),
                             .server = cluster["server"].string(),
                             .aliases = strings_in(cluster["aliases"]),
                             .identity = cluster["identity"].string()});
  }
  return plan;
}

SavedPlan PlanFile::open(const PlanKey& key) const {
  const auto refusal = [&](const std::string& reason) {
    return Error(Diagnostic{.message = fmt::format("the plan {} {}", name_, reason),
                            .hint = "DROVER_PLAN_KEY must be the same when a plan is saved and when it is applied"});
  };
  std::optional<std::string> packed = work_;
  if (summary_["sealed"].boolean()) {
    if (key.given.empty() && !fs::exists(key.file)) {
      throw refusal("is encrypted, and there is no key in DROVER_PLAN_KEY or " + key.file.string());
    }
    packed = unseal(work_, key.given.empty() ? stored_passphrase(key.file) : key.given, sha256(to_json(summary_)));
    if (!packed)
      throw refusal("was saved with another key than that in " +
                    (key.given.empty() ? key.file.string() : "DROVER_PLAN_KEY"));
  } else if (!key.given.empty()) {
    throw refusal("was saved without the key in DROVER_PLAN_KEY");
  }
  const Value work = unpack(name_, *packed);
  SavedPlan plan = outline();
  plan.settings = fleet::Settings(work["settings"]);
  plan.hub_identity = work["hubIdentity"].text();
  plan.random_key = from_base64(work["randomKey"].text()).value_or("");
  plan.hub_namespace = work.contains("hubNamespace") ? work["hubNamespace"].text() : "argocd";
  plan.restraints = decode_restraints(work["restraints"]);
  for (const Value& rollout : work["rollouts"].items()) plan.rollouts.push_back(decode_rollout(rollout));
  for (sync::ClusterPlan& cluster : plan.clusters) {
    for (const Value& application : work["clusters"][cluster.cluster].items())
      cluster.applications.push_back(decode_plan(application));
  }
  return plan;
}

}  // namespace drover::review
