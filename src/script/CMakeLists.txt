find_library(jq_library jq REQUIRED)
find_library(lua52_library liblua5.2.a REQUIRED)
drover_library(script SOURCES child.cpp interpreter.cpp jq.cpp lua.cpp USES drover_value ${jq_library} ${lua52_library})
