drover_library(check
  SOURCES
    explain_cluster.cpp
    explain_field.cpp
    inspection.cpp
    objects.cpp
    references.cpp
    renders.cpp
    rules.cpp
    secrets.cpp
    workloads.cpp
  USES drover_fleet)
