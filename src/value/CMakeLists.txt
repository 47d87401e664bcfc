drover_library(value
  SOURCES
    diagnostic.cpp
    diagnostic_json.cpp
    excerpt.cpp
    json.cpp
    json_patch.cpp
    merge_patch.cpp
    position.cpp
    sharing.cpp
    strategic_merge.cpp
    value.cpp
    yaml_reader.cpp
    yaml_scalar.cpp
    yaml_writer.cpp
  USES drover_base PkgConfig::yaml simdjson::simdjson ${unistring_library})
