add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -pthread)
include_directories(${PROJECT_SOURCE_DIR}/src)
link_libraries(fmt::fmt Threads::Threads)

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # libstdc++ 12 calls its own deprecated functions in std::stable_sort.
  add_compile_options(-Wno-deprecated-declarations)
  # ccache can reuse a precompiled header only when it holds no timestamp.
  add_compile_options("SHELL:-Xclang -fno-pch-timestamp")
endif()
if(DROVER_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=address,undefined)
endif()

# drover_library(NAME SOURCES file... [USES library...]) defines drover_NAME.
function(drover_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_library(drover_${name} STATIC ${arg_SOURCES})
  target_link_libraries(drover_${name} PUBLIC ${arg_USES})
  if(name STREQUAL "base")
    target_precompile_headers(drover_base PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled.hpp)
  else()
    target_precompile_headers(drover_${name} REUSE_FROM drover_base)
  endif()
endfunction()

add_custom_target(tests)

# drover_test(NAME SOURCES file... [USES library...]) defines NAME_test, which the `tests` target builds.
function(drover_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(${name}_test ${arg_SOURCES})
  target_link_libraries(${name}_test PRIVATE ${arg_USES} drover_test_support GTest::gmock_main)
  target_precompile_headers(${name}_test REUSE_FROM drover_test_support)
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  add_dependencies(tests ${name}_test)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 ENVIRONMENT "RC_PARAMS=seed=1")
endfunction()
