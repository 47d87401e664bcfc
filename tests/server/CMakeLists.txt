drover_test(server
  SOURCES
    transport_test.cpp
  USES drover_server)
