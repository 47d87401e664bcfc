add_subdirectory(helm)
drover_test(render SOURCES live_values_test.cpp renderer_test.cpp tools_test.cpp USES drover_render drover_test_servers)
add_subdirectory(kustomize)
