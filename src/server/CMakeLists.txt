drover_library(server
  SOURCES
    api.cpp
    encoding.cpp
    failure.cpp
    listener.cpp
    message.cpp
    message_types.cpp
    metrics.cpp
    openapi.cpp
    outbox.cpp
    protobuf.cpp
    router.cpp
    routes.cpp
    server.cpp
    tls.cpp
  USES drover_access drover_review OpenSSL::SSL)

file(GLOB tables CONFIGURE_DEPENDS messages/*.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${tables})
foreach(table ${tables})
  file(READ ${table} text)
  string(APPEND messages "R\"table(${text}\n)table\"\n")
endforeach()
file(CONFIGURE OUTPUT messages.inc CONTENT "@messages@" @ONLY)
set_source_files_properties(message_types.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
