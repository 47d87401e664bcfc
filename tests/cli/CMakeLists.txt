drover_test(cli SOURCES program_test.cpp)
add_dependencies(cli_test drover)
set_source_files_properties(program_test.cpp PROPERTIES COMPILE_DEFINITIONS DROVER_PROGRAM="$<TARGET_FILE:drover>")
