drover_library(object
  SOURCES
    identity.cpp
    manifest.cpp
    quantity.cpp
    redaction.cpp
    secret.cpp
    selector.cpp
    sensitive.cpp
  USES drover_value)
