drover_library(sandbox
  SOURCES daemon.cpp node_simulator.cpp profile.cpp sandbox.cpp
  USES drover_kube)
