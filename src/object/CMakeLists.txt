drover_library(object
  SOURCES identity.cpp manifest.cpp quantity.cpp secret.cpp selector.cpp
  USES drover_value)
