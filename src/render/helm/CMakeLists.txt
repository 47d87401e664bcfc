drover_library(helm
  SOURCES
    coalesce.cpp
    conversions.cpp
    engine.cpp
  files.cpp
    ignore.cpp
    load.cpp
    manifests.cpp
    metadata.cpp
    objects.cpp
    plan.cpp
    render.cpp
    schema.cpp
    schema_rules.cpp
    toml.cpp
    values.cpp
  USES drover_gotemplate drover_object PkgConfig::toml)
