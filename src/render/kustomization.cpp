#include <algorithm>

#include "gotemplate/template.hpp"
#include "object/sensitive.hpp"
#include "render/chart.hpp"
#include "render/decoys.hpp"
#include "render/helm/values.hpp"
#include "render/kustomize/kustomize.hpp"
#include "source/path.hpp"

namespace drover::render {
namespace {

/// One entry of `helmCharts`.
std::vector<SourcePtr> render_listed_chart(const Job& job, Recorder& recorder, source::TreeReader& files,
                                           const kustomize::HelmChart& listed, Drawing& drawing,
                                           Diagnostics& diagnostics) try {
  helm::ChartPtr chart;
  std::optional<source::TreeReader> package;
  if (listed.folder) {
    chart = load_chart_through(recorder, files, *listed.folder, listed.asked_at);
  } else {
    const std::string version = listed.version.empty() && listed.devel ? ">0.0.0-0" : listed.version;
    Context context = job.context;
    context.tree = recorder.open_package({.url = listed.repository, .revision = version, .chart = listed.name});
    const std::shared_ptr<const LoadedChart> loaded = shared_chart(job.cache, context, "", listed.asked_at);
    recorder.include_packages(loaded->inputs);
    chart = loaded->chart;
    package.emplace(context.tree);
  }
  source::TreeReader& chart_files = package ? *package : files;
  const std::string defaults_file = source::child_path(listed.folder.value_or(""), "values.yaml");
  const bool has_defaults = chart_files.kind(defaults_file) == source::FileKind::File;
  const SourcePtr defaults = has_defaults ? chart_files.read(defaults_file) : Source::make(defaults_file, "");
  recorder.keep(defaults);

  helm::Options options{.kube_version = listed.kube_version,
                        .api_versions = to_list(listed.api_versions),
                        .include_crds = listed.include_crds,
                        .skip_hooks = listed.skip_hooks,
                        .skip_tests = listed.skip_tests};
  if (!listed.release.empty()) options.release = listed.release;
  if (!listed.name_template.empty()) {
    options.release = gotemplate::Template(listed.name_template, listed.asked_at).execute({});
  }
  if (!listed.ns.empty()) options.ns = listed.ns;
  if (job.context.request.traced) options.provenance.emplace();
  for (const Value& values : listed.values(helm::parse_values(*defaults))) {
    if (!values.is_null()) options.add_values(gotemplate::with_float_numbers(values));
  }
  options.seed = fmt::format("\n{}\n{}", options.release, options.ns);
  const auto release = run_chart(job, recorder, chart, std::move(options), drawing, diagnostics);
  std::vector<SourcePtr> texts;
  std::ranges::transform(release->manifests, std::back_inserter(texts), &helm::Manifest::source);
  return texts;
} catch (const std::exception& exception) {
  throw Error(diagnose(exception, listed.asked_at));
}

std::vector<Value> build(const Job& job, Recorder& recorder, Objects& objects, Drawing& drawing,
                         Diagnostics& warnings) {
  const kustomize::Options options{
      .asked_at = job.asked_at,
      .overrides = job.source["kustomize"],
      .substitute = [&](std::string_view text) { return job.variables.substitute(text); },
      .load_restriction = job.settings.kustomize_loads_anywhere ? kustomize::LoadRestriction::None
                                                                : kustomize::LoadRestriction::RootOnly,
      .open_remote = [&](const source::TreeReader& named_in, const std::string& url,
                         const std::string& ref) -> source::TreeReader& {
        if (&named_in != &recorder.files()) refuse_local_repository(url);
        return recorder.open({.url = url, .revision = ref});
      },
      .download = [&](const std::string& url) { return recorder.download(url); },
      .render_chart =
          [&](source::TreeReader& files, const kustomize::HelmChart& chart) {
            return render_listed_chart(job, recorder, files, chart, drawing, warnings);
          },
      .earlier = job.context.request.traced && !drawing.is_decoy ? &objects.earlier : nullptr};
  return kustomize::build(recorder.files(), job.folder, options, warnings);
}

}  // namespace

ObjectsPtr render_kustomization(const Job& job) {
  return job.objects(job.key("kustomize"), [&](Recorder& recorder, Objects& objects) {
    const auto render = [&](Drawing& drawing, Diagnostics& warnings) {
      return build(job, recorder, objects, drawing, warnings);
    };
    objects.items = render_discreetly(recorder, objects.warnings, render, job.asked_at);
    // Its earlier states have no marks.
    for (const Value& object : objects.items) {
      if (has_sensitive_fields(object)) objects.earlier.erase(object.identity());
    }
  });
}

}  // namespace drover::render
