drover_library(net
  SOURCES coordination.cpp http.cpp loop.cpp
  USES drover_base Boost::headers CURL::libcurl)
