#include <vector>

#include "base/text.hpp"
#include "object/selector.hpp"
#include "render/helm/engine.hpp"
#include "render/helm/manifests.hpp"
#include "render/helm/objects.hpp"
#include "render/helm/plan.hpp"
#include "render/helm/provenance.hpp"
#include "source/path.hpp"
#include "value/excerpt.hpp"

namespace drover::render::helm {
namespace {

void check_installable(const Chart& chart, const Options& options) {
  const Value& fields = chart.metadata.fields;
  if (chart.metadata.is_library()) throw Error(fields.position_of("Type"), "a library chart cannot be rendered");
  constexpr size_t longest_name = 53;
  if (options.release.size() > longest_name || !is_dns_subdomain(options.release)) {
    throw Error({}, "the release name \"{}\" must be a DNS name of at most {} characters", options.release,
                longest_name);
  }
  const std::string_view range = fields["KubeVersion"].text();
  if (!range.empty() && !in_range(range, plain_kube_version(options))) {
    throw Error(fields.position_of("KubeVersion"), "the chart needs Kubernetes {}, not {}", range,
                plain_kube_version(options));
  }
}

void check_schemas(const Instance& instance, const Value& values, const std::string& path, Diagnostics& faults) {
  const Chart& chart = *instance.chart;
  if (chart.schema_file) chart.schema.get([&] { return Schema(*chart.schema_file); }).check(values, path, faults);
  for (const Instance& child : instance.children)
    check_schemas(child, values[child.name], path + "." + child.name, faults);
}

void warn_of_ignored_nulls(const Plan& plan, const Value& given, const Value& values, Diagnostics& warnings) {
  for (const Plan::Removal& removal : plan.removals) {
    const auto holds = [&](const Value* value) {
      for (const std::string& key : removal.keys) value = &(*value)[key];
      return !value->is_null();
    };
    if (!holds(&values) || holds(&given)) continue;
    Diagnostic warning = warning_at("ignored-null", removal.position,
                                    "Helm 4.2 ignores this null, where Helm 4.1 removes the subchart's default");
    warning.hint = "to remove the default, give the null in the application's values";
    warnings.push_back(std::move(warning));
  }
}

/// Their paths start at the chart's folder.
std::vector<Manifest> parse_crds(const Chart& chart) {
  std::vector<Manifest> crds;
  for (const ChartFile& file : chart.files) {
    const std::string name = to_lower(file.name);
    if (!file.name.starts_with("crds/") ||
        !(name.ends_with(".yaml") || name.ends_with(".yml") || name.ends_with(".json")))
      continue;
    const SourcePtr source = Source::make(file.source->name(), std::string(file.text()) + '\n');
    crds.push_back({file.name, source, parse_documents(*source)});
  }
  return crds;
}

std::vector<Manifest> crds_of(const Plan& plan) {
  std::vector<Manifest> crds;
  for (const Plan::Part& part : plan.parts) {
    const Chart& chart = *part.instance->chart;
    for (const Manifest& crd : chart.crds.get([&] { return parse_crds(chart); })) {
      crds.push_back({part.path + "/" + crd.path, crd.source, crd.documents});
    }
  }
  return crds;
}

}  // namespace

void Options::add_values(const Value& layer) {
  values = merge_values(std::move(values), layer);
  if (provenance) provenance->layers.push_back(layer);
}

void Options::set_values(SetFlag flag, std::string_view text, Position written_at, const ReadFile& read) {
  apply_set(values, flag, text, written_at, read);
  if (provenance)
    apply_set(provenance->layers.emplace_back(Value::map()), flag, text, written_at,
              [](std::string_view) { return ""; });
}

Release render_chart(const ChartPtr& chart, const Options& options, Diagnostics& diagnostics) {
  check_installable(*chart, options);
  const std::shared_ptr<const Plan> plan = plan_for(*chart, options.values);
  const Value values = coalesce(plan->root, options.values, Nulls::Remove);
  warn_of_ignored_nulls(*plan, options.values, values, diagnostics);
  if (options.lints) append(diagnostics, chart->repeated_keys);
  Diagnostics faults;
  if (!options.skip_schema) check_schemas(plan->root, values, ".Values", faults);
  for (Diagnostic& fault : faults) hide_value(fault.location);
  if (!faults.empty()) {
    diagnostics.insert(diagnostics.end(), faults.begin(), faults.end() - 1);
    throw Error(faults.back());
  }

  gotemplate::Reads reads;
  gotemplate::Options run_options{gotemplate::MissingKey::Zero, options.now, options.seed, options.kept,
                                  options.lints ? &reads : nullptr};
  if (options.provenance) run_options.tracer = trace_values(plan, values, *options.provenance);
  const Value& data = run_options.tracer ? run_options.tracer->data() : values;
  Engine engine(*plan, data, options, run_options, diagnostics);
  Release release{.chart = chart};
  size_t bytes = 0;
  for (size_t i = 0; i < plan->files.size(); ++i) {
    const std::string& path = plan->files[i].path;
    if (source::base_name(path).starts_with('_')) continue;
    // The notes are not printed, but charts check their values there.
    const gotemplate::Output output = engine.run_file(i);
    bytes += output.text.size();
    if (bytes > max_output_bytes) {
      throw Error(plan->files[i].syntax->source->position(1, 1), "the chart prints more than {} MiB",
                  max_output_bytes >> 20);
    }
    if (!path.ends_with("NOTES.txt")) add_manifests(*chart, path, output, options, release.manifests, diagnostics);
  }
  if (options.lints && reads.keys.size() < gotemplate::Reads::most)
    warn_of_unread_values(*plan, data, reads, diagnostics);
  sort_manifests(release.manifests);
  if (options.include_crds) {
    const std::vector<Manifest> crds = crds_of(*plan);
    release.manifests.insert(release.manifests.begin(), crds.begin(), crds.end());
  }
  release.used = engine.inputs_used();
  release.used.capabilities |= !chart->metadata.fields["KubeVersion"].text().empty();
  return release;
}

}  // namespace drover::render::helm
