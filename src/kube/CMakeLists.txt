drover_library(kube
  SOURCES
    account_token.cpp
    authenticator.cpp
    client.cpp
    connection.cpp
    discovery.cpp
    kubeconfig.cpp
    lease.cpp
    resource.cpp
    rewrite.cpp
    watch.cpp
  USES drover_net drover_object)
