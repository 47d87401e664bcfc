drover_library(value
  SOURCES
    diagnostic.cpp
    json.cpp
    position.cpp
    value.cpp
    yaml_reader.cpp
    yaml_scalar.cpp
    yaml_writer.cpp
  USES drover_base PkgConfig::yaml simdjson::simdjson)
