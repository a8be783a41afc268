# What `cmake --install` and `make package` deliver.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/listwatch)

install(DIRECTORY include/listwatch TYPE INCLUDE)
foreach(linkage shared static)
  install(TARGETS listwatch_${linkage} EXPORT listwatch-${linkage})
  install(EXPORT listwatch-${linkage} NAMESPACE listwatch:: DESTINATION ${package_folder})
endforeach()
write_basic_package_version_file(listwatch-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES packaging/listwatch-config.cmake ${PROJECT_BINARY_DIR}/listwatch-config-version.cmake
        DESTINATION ${package_folder})

# Relative to the file itself, so that the tarball works wherever it is unpacked.
file(RELATIVE_PATH prefix_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_PREFIX})
configure_file(packaging/listwatch.pc.in listwatch.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/listwatch.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(LISTWATCH_SERVER)
  install(TARGETS listwatch_program)
  set(share ${CMAKE_INSTALL_DATADIR})
  install(FILES packaging/completions/listwatch.bash RENAME listwatch
          DESTINATION ${share}/bash-completion/completions)
  install(FILES packaging/completions/listwatch.zsh RENAME _listwatch
          DESTINATION ${share}/zsh/site-functions)
  install(FILES packaging/completions/listwatch.fish DESTINATION ${share}/fish/vendor_completions.d)
  install(FILES packaging/listwatch.service DESTINATION lib/systemd/system)
  if(NOT CMAKE_CROSSCOMPILING) # the page is made from the program's own help
    install(CODE "set(man_page \"${PROJECT_SOURCE_DIR}/packaging/man-page\")
                  execute_process(COMMAND \${man_page} \"$<TARGET_FILE:listwatch_program>\"
                                  \"${PROJECT_BINARY_DIR}/listwatch.1\" COMMAND_ERROR_IS_FATAL ANY)")
    install(FILES ${PROJECT_BINARY_DIR}/listwatch.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  endif()
endif()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME listwatch-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The listwatch maintainers")
set(CPACK_PACKAGE_DESCRIPTION "A small Kubernetes API server, and a library for C controllers.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
include(CPack)
