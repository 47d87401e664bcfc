#include "render/helm/values.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  using namespace drover;
  using enum render::helm::SetFlag;
  for (const auto flag : {Json, Typed, String, File, Literal}) {
    attempt({}, [&](Diagnostics&) {
      Value values;
      apply_set(values, flag, {bytes, size}, {}, [](std::string_view path) { return std::string(path); });
      return values;
    });
  }
  return 0;
}
