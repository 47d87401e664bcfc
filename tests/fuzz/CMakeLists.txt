# scripts/build fuzz fuzzers && build/fuzz/bin/template_fuzzer -dict=tests/fuzz/template.dict -max_total_time=60
add_custom_target(fuzzers)
foreach(name selector set template)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
  target_link_libraries(${name}_fuzzer PRIVATE drover_helm)
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  set_target_properties(${name}_fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  add_dependencies(fuzzers ${name}_fuzzer)
endforeach()
