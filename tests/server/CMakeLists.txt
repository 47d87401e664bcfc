drover_test(server
  SOURCES
    comparison_test.cpp
    fleet_test.cpp
    transport_test.cpp
  USES drover_server)
