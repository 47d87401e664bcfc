drover_library(bench SOURCES usage.cpp workbench.cpp USES drover_hub drover_sandbox spdlog::spdlog)

# The end-to-end tests link it too.
drover_library(argo_cd SOURCES argo_cd.cpp USES drover_hub drover_sandbox)
target_include_directories(drover_argo_cd INTERFACE .)

foreach(bench api_bench controller_bench faults_bench fleet_bench delivery_bench placement_bench simulated_hub soak_bench)
  add_executable(${bench} ${bench}.cpp)
  target_link_libraries(${bench} PRIVATE drover_bench)
  target_precompile_headers(${bench} REUSE_FROM drover_base)
  set_target_properties(${bench} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  add_dependencies(${bench} drover)
  add_dependencies(tests ${bench})
endforeach()
target_link_libraries(controller_bench PRIVATE drover_argo_cd)
target_sources(delivery_bench PRIVATE delay_proxy.cpp)

pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2)
add_library(simulator STATIC simulator/http2.cpp simulator/simulator.cpp)
target_link_libraries(simulator PRIVATE drover_hub OpenSSL::SSL PkgConfig::nghttp2)
target_precompile_headers(simulator REUSE_FROM drover_base)
target_link_libraries(fleet_bench PRIVATE simulator)
target_link_libraries(simulated_hub PRIVATE simulator)

# The end-to-end tests link it too.
drover_library(fault_proxy SOURCES fault_proxy.cpp USES drover_kube simulator)
target_include_directories(drover_fault_proxy INTERFACE .)

drover_library(served_fleet SOURCES served_fleet.cpp USES drover_bench drover_fault_proxy)
target_link_libraries(faults_bench PRIVATE drover_served_fleet)
target_link_libraries(soak_bench PRIVATE drover_served_fleet)
