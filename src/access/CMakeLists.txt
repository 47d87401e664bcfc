drover_library(access
  SOURCES
    caller.cpp
  USES drover_hub)
