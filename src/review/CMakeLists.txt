drover_library(review
  SOURCES
    branch.cpp
    grouping.cpp
    line_diff.cpp
    plan_codec.cpp
    plan_file.cpp
    report.cpp
    report_json.cpp
    restraint_codec.cpp
    rollout_codec.cpp
    sealing.cpp
    site_changes.cpp
  USES drover_sync OpenSSL::Crypto)
