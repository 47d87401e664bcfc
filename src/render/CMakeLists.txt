add_subdirectory(helm)
drover_library(render
  SOURCES
    cache.cpp
    chart.cpp
    directory.cpp
    inputs.cpp
    job.cpp
    jsonnet.cpp
    jsonnet_process.cpp
    kustomization.cpp
    local_path.cpp
    options.cpp
    plugin.cpp
    renderer.cpp
    walk.cpp
  USES drover_kustomize ${jsonnet_library})
add_subdirectory(kustomize)
