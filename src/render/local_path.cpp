#include "object/manifest.hpp"
#include "render/directory.hpp"
#include "render/job.hpp"
#include "render/kustomize/kustomize.hpp"
#include "source/path.hpp"

namespace drover::render {
namespace {

namespace fs = std::filesystem;

std::string path_below(const fs::path& root, const fs::path& path) {
  return path == root ? "" : path.lexically_relative(root).string();
}

ObjectsPtr render_file(const Job& job) {
  return job.cache.get<Objects>("file", job.context, [&](Recorder& recorder, Objects& objects) {
    objects.set(parse_manifests(*recorder.files().read(job.folder), {.repeated_keys = &objects.warnings}));
  });
}

}  // namespace

Outcome<Rendered> render_path(const fs::path& path, const PathOptions& options) {
  return attempt({}, [&](Diagnostics& diagnostics) {
    if (!fs::exists(path)) throw Error({}, "{} does not exist", path.string());
    const fs::path real = fs::canonical(path);
    const RendererOptions settings;
    const Request request;
    const std::map<std::string, Context> references;
    Cache cache(0);
    Job job{.settings = settings,
            .cache = cache,
            .context = {.repositories = options.repositories,
                        .request = request,
                        .is_local = true,
                        .tree = source::open_folder("/")},
            .folder = path_below("/", real),
            .references = references};

    Rendered rendered{.revisions = {""}, .source_type = "Directory"};
    source::TreeReader files(job.context.tree);
    ObjectsPtr objects;
    if (!fs::is_directory(real)) {
      objects = render_file(job);
    } else if (kustomize::is_kustomization(files, job.folder)) {
      rendered.source_type = "Kustomize";
      objects = render_kustomization(job);
    } else if (fs::exists(real / "Chart.yaml")) {
      rendered.source_type = "Helm";
      objects = render_chart(job);
    } else {
      // Links may not leave the checkout, as they may not once it is pushed.
      if (const fs::path checkout = source::find_checkout(real); !checkout.empty()) {
        job.context.tree = source::open_folder(checkout);
        job.folder = path_below(checkout, real);
      }
      job.source.edit("directory").set("recurse", options.recurse);
      objects = render_directory(job);
    }
    append(diagnostics, objects->warnings);
    rendered.objects = objects->items;
    rendered.digest = objects->digest;
    rendered.sources = {objects};
    return rendered;
  });
}

}  // namespace drover::render
