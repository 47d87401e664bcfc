cmake_minimum_required(VERSION 3.25)
project(drover VERSION 0.1.0 LANGUAGES CXX)

option(DROVER_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)

include(cmake/dependencies.cmake)
include(cmake/targets.cmake)
enable_testing()

# Each library may use only those before it.
foreach(library base value script object net source gotemplate schema render fleet check kube sync review importer hub access server sandbox cli)
  add_subdirectory(src/${library})
endforeach()
add_subdirectory(console)
include(cmake/package.cmake)

foreach(folder support base value object net source gotemplate schema render fleet sync importer hub access server cli e2e fuzz)
  add_subdirectory(tests/${folder} EXCLUDE_FROM_ALL)
endforeach()
add_subdirectory(bench EXCLUDE_FROM_ALL)
