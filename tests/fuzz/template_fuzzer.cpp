#include "gotemplate/template.hpp"
#include "value/json.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  using namespace drover;
  static const Value data = parse_json(R"({"s": "a b", "n": 2.5, "l": [1, "a", null], "m": {"a": {"b": true}}})");
  attempt({}, [&](Diagnostics&) { return gotemplate::Template(Source::make("t", {bytes, size})).execute(data); });
  return 0;
}
