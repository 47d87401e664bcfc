# What `cmake --install` and CPack ship. scripts/package makes the .deb and the tarball from it.
include(GNUInstallDirs)

install(TARGETS drover)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY deploy docs TYPE DOC)

# The program itself prints its man page and its completions.
set(printed ${PROJECT_BINARY_DIR}/printed)
function(install_printed arguments name destination)
  install(CODE "file(MAKE_DIRECTORY \"${printed}\")
    execute_process(COMMAND \"$<TARGET_FILE:drover>\" ${arguments} OUTPUT_FILE \"${printed}/${name}\"
      COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${printed}/${name} DESTINATION ${destination})
endfunction()
install_printed("reference man COMMAND gzip -9n" drover.1.gz ${CMAKE_INSTALL_MANDIR}/man1)
install_printed("completion bash" drover ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install_printed("completion zsh" _drover ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install_printed("completion fish" drover.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)

# The notices of what is inside the program: Lua, the libraries that are all or partly headers, and the console's
# packages. Boost's licence asks for none with a program.
foreach(library cli11 cpp-jwt fmt lua5.2 simdjson spdlog tomlplusplus)
  install(FILES /usr/share/doc/lib${library}-dev/copyright DESTINATION ${CMAKE_INSTALL_DOCDIR}/notices RENAME ${library})
endforeach()
get_directory_property(console_assets DIRECTORY console DEFINITION assets)
install(FILES ${console_assets}/licenses.txt.gz DESTINATION ${CMAKE_INSTALL_DOCDIR}/notices RENAME console.gz)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_FILE_NAME drover-${PROJECT_VERSION}-debian12-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The Drover maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "GitOps control plane for fleets of Kubernetes clusters")
set(CPACK_PACKAGE_DESCRIPTION "Drover delivers what Git declares to a fleet of Kubernetes clusters, and keeps
it there. It reads the files of Argo CD, Open Cluster Management, Helm and
Kustomize.")
set(CPACK_STRIP_FILES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# dpkg-shlibdeps cannot see the libraries that src/cli/deferred_libraries.cpp loads.
get_directory_property(git2_abi DIRECTORY src/cli DEFINITION git2_abi)
set(CPACK_DEBIAN_PACKAGE_DEPENDS
  "ca-certificates, git, libcurl4 (>= ${CURL_VERSION_STRING}), libgit2-${git2_abi}, libjq1, tzdata")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS openssh-client)
include(CPack)
