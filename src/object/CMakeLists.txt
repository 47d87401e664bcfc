drover_library(object
  SOURCES identity.cpp manifest.cpp quantity.cpp selector.cpp
  USES drover_value)
