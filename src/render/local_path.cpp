#include <algorithm>

#include "base/files.hpp"
#include "base/glob.hpp"
#include "base/text.hpp"
#include "object/manifest.hpp"
#include "render/chart.hpp"
#include "render/helm/values.hpp"
#include "render/kustomize/kustomize.hpp"
#include "source/path.hpp"

namespace drover::render {
namespace {

namespace fs = std::filesystem;

std::string path_below(const fs::path& root, const fs::path& path) {
  return path == root ? "" : path.lexically_relative(root).string();
}

void add_values(helm::Options& release, const ChartFlags& flags, PathMemory& memory, Recorder& recorder,
                Diagnostics& warnings) {
  const auto read = [&](std::string_view name) {
    const std::string path(name);
    if (contains(path, "://")) return recorder.download(path);
    SourcePtr& file = memory.files[path];
    if (!file) file = Source::make(path, read_file(path == "-" ? "/dev/stdin" : path));
    return file;
  };
  for (const std::string& name : flags.value_files) {
    const SourcePtr file = read(name);
    recorder.keep(file);
    release.add_values(helm::parse_values(*file, &warnings));
  }
  using enum helm::SetFlag;
  for (const auto& [flag, texts] :
       {std::pair(Json, &flags.set_json), std::pair(Typed, &flags.set), std::pair(String, &flags.set_string),
        std::pair(File, &flags.set_file), std::pair(Literal, &flags.set_literal)}) {
    for (const std::string& text : *texts) {
      release.set_values(flag, text, {}, [&](std::string_view name) { return read(name)->text(); });
    }
  }
}

/// The patterns start below the chart's own name.
std::vector<helm::Manifest> only_shown(const std::vector<helm::Manifest>& manifests,
                                       const std::vector<std::string>& patterns) {
  std::vector<helm::Manifest> shown;
  for (const std::string& pattern : patterns) {
    const Glob glob(pattern, Glob::Syntax::Path);
    const size_t before = shown.size();
    std::ranges::copy_if(manifests, std::back_inserter(shown), [&](const helm::Manifest& manifest) {
      return glob.matches(manifest.path.substr(manifest.path.find('/') + 1));
    });
    if (shown.size() == before) throw Error({}, "--show-only: no template that prints something matches {}", pattern);
  }
  return shown;
}

/// One path, as a source that no Application names.
class LocalPath {
 public:
  LocalPath(const fs::path& path, const PathOptions& options) : options_(options) {
    if (!fs::exists(path)) throw Error({}, "{} does not exist", path.string());
    real_ = fs::canonical(path);
    // Helm and Kustomize follow links and bases wherever they lead.
    job_.folder = path_below("/", real_);
    job_.context.tree = source::open_folder("/");
    request_.capabilities = [&options] { return Capabilities{options.kube_version, to_list(options.api_versions)}; };

    source::TreeReader files(job_.context.tree);
    const bool has_chart_flags = options.chart != ChartFlags();
    is_kustomization_ = !has_chart_flags && kustomize::is_kustomization(files, job_.folder);
    is_chart_ = fs::is_directory(real_) ? !is_kustomization_ && fs::exists(real_ / "Chart.yaml")
                                        : job_.folder.ends_with(".tgz") || job_.folder.ends_with(".tar.gz");
    if (has_chart_flags && !is_chart_)
      throw Error({}, "{} is not a chart, so it takes none of Helm's flags", path.string());
    // A pull request must not be able to print the files of the machine that renders it.
    if (const fs::path checkout = is_chart_ ? source::find_checkout(real_) : ""; !checkout.empty()) {
      job_.folder = path_below(checkout, real_);
      job_.context.tree = source::open_folder(checkout);
    }
  }

  Rendered objects(Diagnostics& diagnostics) {
    ObjectsPtr made;
    if (is_chart_) {
      made =
          run([&](Recorder& recorder, Objects& objects) { objects.items = release(recorder, diagnostics).objects(); });
    } else if (is_kustomization_) {
      made = render_kustomization(job_);
    } else if (fs::is_directory(real_)) {
      made = folder();
    } else {
      made = run([&](Recorder& recorder, Objects& objects) {
        objects.items = parse_manifests(*recorder.files().read(job_.folder), {.repeated_keys = &diagnostics});
      });
    }
    append(diagnostics, made->warnings);
    return {.objects = made->items,
            .revisions = {""},
            .source_type = is_chart_           ? "Helm"
                           : is_kustomization_ ? "Kustomize"
                                               : "Directory",
            .sources = {made},
            .earlier = made->earlier};
  }

  std::string text(Diagnostics& diagnostics) {
    if (!is_chart_) return to_yaml_stream(objects(diagnostics).objects);
    Recorder recorder(job_.context);
    return release(recorder, diagnostics).text();
  }

 private:
  ObjectsPtr run(const std::function<void(Recorder&, Objects&)>& stage) {
    return cache_.get<Objects>("", job_.context, stage);
  }

  ObjectsPtr folder() {
    // Links may not leave the checkout, as they may not once it is pushed.
    if (const fs::path checkout = source::find_checkout(real_); !checkout.empty()) {
      job_.context.tree = source::open_folder(checkout);
      job_.folder = path_below(checkout, real_);
    }
    job_.source.edit("directory").set("recurse", options_.recurse);
    return render_directory(job_);
  }

  helm::Release release(Recorder& recorder, Diagnostics& diagnostics) {
    const ChartFlags& flags = options_.chart;
    const helm::ChartPtr chart = load_chart_through(recorder, recorder.files(), job_.folder, {});
    helm::Options options{.kube_version = options_.kube_version,
                          .include_crds = flags.include_crds,
                          .skip_hooks = flags.no_hooks,
                          .skip_tests = flags.skip_tests,
                          .skip_schema = flags.skip_schema_validation,
                          .is_upgrade = flags.is_upgrade};
    if (options_.traced) options.provenance = {.reader = "this command"};
    add_values(options, flags, *memory_, recorder, diagnostics);
    if (options_.traced) add_unused_values(*options.provenance, recorder, job_.folder);
    if (!flags.release.empty()) options.release = flags.release;
    if (!flags.ns.empty()) options.ns = flags.ns;
    Drawing drawing;
    helm::Release made = *run_chart(job_, recorder, chart, std::move(options), drawing, diagnostics);
    if (!flags.show_only.empty()) made.manifests = only_shown(made.manifests, flags.show_only);
    return made;
  }

  const PathOptions& options_;
  fs::path real_;
  bool is_chart_ = false;
  bool is_kustomization_ = false;
  std::shared_ptr<PathMemory> memory_ = options_.memory ? options_.memory : std::make_shared<PathMemory>();
  RendererOptions settings_{.random_key = memory_->random_key,
                            .kustomize_loads_anywhere = options_.kustomize_loads_anywhere,
                            .lints = options_.lints};
  Request request_{.now = memory_->now, .traced = options_.traced};
  Cache cache_{std::nullopt};
  std::map<std::string, Context> references_;
  Job job_{.settings = settings_,
           .cache = cache_,
           .context = {.repositories = options_.repositories, .request = request_, .is_local = true},
           .references = references_};
};

}  // namespace

Outcome<Rendered> render_path(const fs::path& path, const PathOptions& options) {
  return attempt_render({}, options.past_errors,
                        [&](Diagnostics& diagnostics) { return LocalPath(path, options).objects(diagnostics); });
}

Outcome<std::string> render_path_as_text(const fs::path& path, const PathOptions& options) {
  return attempt({}, [&](Diagnostics& diagnostics) { return LocalPath(path, options).text(diagnostics); });
}

}  // namespace drover::render
