drover_test(cli SOURCES branch_test.cpp check_test.cpp explain_test.cpp install_test.cpp program_test.cpp remote_test.cpp
  USES drover_cli)
add_dependencies(cli_test drover)
set_source_files_properties(branch_test.cpp check_test.cpp explain_test.cpp install_test.cpp program_test.cpp remote_test.cpp
  PROPERTIES COMPILE_DEFINITIONS DROVER_PROGRAM="$<TARGET_FILE:drover>")
