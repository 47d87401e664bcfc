#include "object/selector.hpp"
#include "value/diagnostic.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, size_t size) {
  using namespace drover;
  attempt({}, [&](Diagnostics&) { return Selector::parse({bytes, size}).matches(Value::map({{"a", "1"}})); });
  return 0;
}
