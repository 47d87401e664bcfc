#include "render/job.hpp"

namespace drover::render {

ObjectsPtr render_chart(const Job& job) {
  throw Error(job.asked_at, "Helm charts are not supported");
}

}  // namespace drover::render
