drover_library(source
  SOURCES
    archive.cpp
    folder_tree.cpp
    path.cpp
    semver.cpp
    tree_reader.cpp
  USES drover_object ZLIB::ZLIB)
