drover_library(schema
  SOURCES crds.cpp definitions.cpp site_definitions.cpp type.cpp validate.cpp
  USES drover_object)
