drover_library(kube
  SOURCES authenticator.cpp client.cpp connection.cpp discovery.cpp kubeconfig.cpp resource.cpp rewrite.cpp watch.cpp
  USES drover_net drover_object)
