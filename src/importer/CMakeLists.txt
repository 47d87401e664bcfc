drover_library(importer
  SOURCES
    authorship.cpp
    collect.cpp
    defaults.cpp
    folder.cpp
    terraform_state.cpp
  USES drover_sync)
