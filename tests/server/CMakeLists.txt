drover_test(server
  SOURCES
    fleet_test.cpp
    transport_test.cpp
  USES drover_server)
