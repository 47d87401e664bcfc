drover_library(object
  SOURCES identity.cpp manifest.cpp quantity.cpp redaction.cpp secret.cpp selector.cpp
  USES drover_value)
