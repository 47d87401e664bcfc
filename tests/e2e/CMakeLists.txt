drover_test(e2e
  SOURCES
    adopt_test.cpp
    api.cpp
    apply_test.cpp
    argo_api_test.cpp
    check_test.cpp
    client_test.cpp
    cluster_test.cpp
    commands_test.cpp
    convergence_test.cpp
    drift_test.cpp
    example_test.cpp
    fault_test.cpp
    fleet.cpp
    helm_test.cpp
    hooks_test.cpp
    import_test.cpp
    install_test.cpp
    locks_test.cpp
    login_test.cpp
    manifests.cpp
    model.cpp
    own_routes_test.cpp
    placement_test.cpp
    plans_test.cpp
    policy_test.cpp
    replicas_test.cpp
    routes_test.cpp
    sandbox_test.cpp
    sanitizer_reports.cpp
    serve_test.cpp
    server_test.cpp
    sets_test.cpp
    site_test.cpp
    workshop_test.cpp
  USES drover_argo_cd drover_check drover_fault_proxy drover_sandbox drover_sync drover_test_servers)
add_dependencies(e2e_test drover)
set_source_files_properties(fleet.cpp PROPERTIES COMPILE_DEFINITIONS DROVER_PROGRAM="$<TARGET_FILE:drover>")

# These tests mostly wait, so two halves run at once, each with a sandbox of its own.
add_test(NAME e2e_other_half COMMAND e2e_test --gtest_brief=1)
set_tests_properties(e2e PROPERTIES TIMEOUT 1800 ENVIRONMENT "GTEST_TOTAL_SHARDS=2;GTEST_SHARD_INDEX=0")
set_tests_properties(e2e_other_half PROPERTIES TIMEOUT 1800 ENVIRONMENT "GTEST_TOTAL_SHARDS=2;GTEST_SHARD_INDEX=1")
