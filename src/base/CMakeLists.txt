drover_library(base
  SOURCES clock.cpp digest.cpp files.cpp glob.cpp gzip.cpp process.cpp text.cpp
  USES OpenSSL::Crypto PkgConfig::re2 ZLIB::ZLIB)
