#include "render/job.hpp"
#include "source/path.hpp"

namespace drover::render {

bool is_kustomization(source::TreeReader& files, const std::string& folder) {
  return std::ranges::any_of(
      std::array{"kustomization.yaml", "kustomization.yml", "Kustomization"},
      [&](const char* name) { return files.kind(source::child_path(folder, name)) == source::FileKind::File; });
}

ObjectsPtr render_kustomization(const Job& job) {
  throw Error(job.asked_at, "kustomizations are not supported");
}

}  // namespace drover::render
