drover_library(schema
  SOURCES
    built_in.cpp
    crds.cpp
    custom_kinds.cpp
    definitions.cpp
    notation.cpp
    path.cpp
    site_definitions.cpp
    text_rules.cpp
    type.cpp
    validate.cpp
  USES drover_object)
