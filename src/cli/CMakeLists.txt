drover_library(cli
  SOURCES
    adopt_command.cpp
    apply_command.cpp
    check_command.cpp
    check_report.cpp
    cluster_command.cpp
    command.cpp
    command_line.cpp
    commands.cpp
    completion.cpp
    expand_command.cpp
    explain_command.cpp
    hold_command.cpp
    import_command.cpp
    install_command.cpp
    installation.cpp
    plan_branch.cpp
    plan_command.cpp
    plan_markdown.cpp
    plan_outline.cpp
    plan_output.cpp
    planning.cpp
    reference.cpp
    remote/account_command.cpp
    remote/app.cpp
    remote/app_command.cpp
    remote/app_content.cpp
    remote/app_spec.cpp
    remote/app_state.cpp
    remote/app_sync.cpp
    remote/app_view.cpp
    remote/appset_command.cpp
    remote/client.cpp
    remote/difference.cpp
    remote/fields.cpp
    remote/follow.cpp
    remote/group.cpp
    remote/hub_transport.cpp
    remote/input.cpp
    remote/login_commands.cpp
    remote/logins.cpp
    remote/output.cpp
    remote/proj_command.cpp
    remote/proj_lists.cpp
    remote/proj_roles.cpp
    remote/proj_windows.cpp
    remote/repo_command.cpp
    remote/server_transport.cpp
    remote/sso.cpp
    render_command.cpp
    rollout_command.cpp
    sandbox_command.cpp
    serve_command.cpp
    survey.cpp
    table.cpp
    terminal.cpp
    workspace.cpp
  USES drover_check drover_importer drover_review drover_sandbox drover_server CLI11::CLI11)
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_DEFINITIONS DROVER_VERSION="${PROJECT_VERSION}")

set(chart ${PROJECT_SOURCE_DIR}/deploy/drover)
file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE ${chart} ${chart}/*)
foreach(name ${names})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${chart}/${name})
  file(READ ${chart}/${name} text)
  string(APPEND chart_files "{\"${name}\", R\"chart(${text})chart\"},\n")
endforeach()
file(CONFIGURE OUTPUT chart_files.inc CONTENT "@chart_files@" @ONLY)
set_source_files_properties(install_command.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

add_executable(drover main.cpp deferred_libraries.cpp)
# The sanitizers bring their own allocator.
if(NOT DROVER_SANITIZE AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  target_link_libraries(drover_cli PUBLIC mimalloc)
  set_source_files_properties(serve_command.cpp PROPERTIES COMPILE_DEFINITIONS DROVER_MIMALLOC)
endif()
target_link_libraries(drover PRIVATE drover_cli)
set_target_properties(drover PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_options(drover PRIVATE LINKER:--as-needed)
string(REGEX MATCH "^[0-9]+\\.[0-9]+" git2_abi ${git2_VERSION})
# Its functions have other types than their callers declare, on purpose.
set_source_files_properties(deferred_libraries.cpp PROPERTIES
  COMPILE_OPTIONS $<$<BOOL:${DROVER_SANITIZE}>:-fno-sanitize=function>
  COMPILE_DEFINITIONS "CURL_LIBRARY=\"libcurl.so.4\";JQ_LIBRARY=\"libjq.so.1\";GIT2_LIBRARY=\"libgit2.so.${git2_abi}\"")
