set(DROVER_CONSOLE_ASSETS "" CACHE PATH
  "A ready-made console/dist, to build without npm. If empty, the environment's variable of this name counts")

set(assets "${DROVER_CONSOLE_ASSETS}")
if(NOT assets)
  set(assets "$ENV{DROVER_CONSOLE_ASSETS}")
endif()
if(assets)
  # Its page names every other file by a hash of the content.
  set(inputs ${assets}/index.html.gz)
else()
  set(assets ${CMAKE_CURRENT_SOURCE_DIR}/dist)
  set(make_assets COMMAND ${PROJECT_SOURCE_DIR}/scripts/console build)
  file(GLOB_RECURSE inputs CONFIGURE_DEPENDS src/*)
  list(APPEND inputs index.html package-lock.json tsconfig.json vite.config.ts)
endif()

add_custom_command(OUTPUT assets.cpp
  ${make_assets}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${assets} -DOUTPUT=assets.cpp -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS ${inputs} embed.cmake
  COMMENT "Building the console"
  VERBATIM)
add_library(drover_console_assets STATIC assets.cpp)

add_test(NAME console COMMAND ${PROJECT_SOURCE_DIR}/scripts/console test)
set_tests_properties(console PROPERTIES TIMEOUT 900 ENVIRONMENT DROVER=$<TARGET_FILE:drover>)
