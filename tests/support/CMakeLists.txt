add_library(drover_test_support STATIC fixtures.cpp)
target_include_directories(drover_test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(drover_test_support PUBLIC drover_source GTest::gmock)
# Optimising the tests themselves takes longer than it saves.
target_compile_options(drover_test_support PUBLIC -O0)
target_precompile_headers(drover_test_support PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled.hpp <gmock/gmock.h>)
set_source_files_properties(fixtures.cpp PROPERTIES COMPILE_DEFINITIONS DROVER_PROJECT="${PROJECT_SOURCE_DIR}")
