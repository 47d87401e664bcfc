drover_library(source
  SOURCES
    folder_tree.cpp
    path.cpp
    tree_reader.cpp
  USES drover_object)
