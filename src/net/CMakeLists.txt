drover_library(net
  SOURCES certificate.cpp coordination.cpp http.cpp loop.cpp
  USES drover_base Boost::headers CURL::libcurl)
