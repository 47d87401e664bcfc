drover_test(e2e
  SOURCES
    apply_test.cpp
    check_test.cpp
    client_test.cpp
    cluster_test.cpp
    example_test.cpp
    fleet.cpp
    helm_test.cpp
    import_test.cpp
    locks_test.cpp
    manifests.cpp
    placement_test.cpp
    plans_test.cpp
    sandbox_test.cpp
    serve_test.cpp
    sets_test.cpp
    site_test.cpp
    workshop_test.cpp
  USES drover_check drover_sandbox)
add_dependencies(e2e_test drover)
set_source_files_properties(fleet.cpp PROPERTIES COMPILE_DEFINITIONS DROVER_PROGRAM="$<TARGET_FILE:drover>")
set_tests_properties(e2e PROPERTIES TIMEOUT 2400)
