#include "render/job.hpp"
#include "render/kustomize/kustomize.hpp"

namespace drover::render {

ObjectsPtr render_kustomization(const Job& job) {
  return job.cache.get<Objects>(job.key("kustomize"), job.context, [&](Recorder& recorder, Objects& objects) {
    const kustomize::Options options{
        .asked_at = job.asked_at,
        .overrides = job.source["kustomize"],
        .substitute = [&](std::string_view text) { return job.variables.substitute(text); },
        .load_restriction = job.settings.kustomize_loads_anywhere ? kustomize::LoadRestriction::None
                                                                  : kustomize::LoadRestriction::RootOnly,
        .open_remote = [&](const std::string& url, const std::string& ref) -> source::TreeReader& {
          return recorder.open({.url = url, .revision = ref});
        },
        .download = [&](const std::string& url) { return recorder.download(url); }};
    objects.set(kustomize::build(recorder.files(), job.folder, options, objects.warnings));
  });
}

}  // namespace drover::render
