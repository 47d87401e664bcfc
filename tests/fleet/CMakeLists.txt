drover_test(fleet
  SOURCES
    admission_test.cpp
    appset_test.cpp
    cel_test.cpp
    expand_test.cpp
    placement_test.cpp
    policy_test.cpp
    remote_generators_test.cpp
    rollout_test.cpp
    site_test.cpp
  USES drover_fleet drover_test_servers rapidcheck)
