drover_library(access
  SOURCES
    accounts.cpp
    authority.cpp
    caller.cpp
    jwt.cpp
    oidc.cpp
    passwords.cpp
    policy.cpp
    secrets.cpp
  USES drover_hub ${crypt_library} OpenSSL::Crypto PkgConfig::re2)
