drover_library(sandbox
  SOURCES certificate.cpp daemon.cpp node_simulator.cpp profile.cpp sandbox.cpp
  USES drover_kube)
