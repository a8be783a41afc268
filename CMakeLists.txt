cmake_minimum_required(VERSION 3.21)
project(listwatch VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Kubernetes' list/watch machinery in C")

string(COMPARE EQUAL "${CMAKE_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}" is_top_level)
option(LISTWATCH_SERVER "Build the server and the listwatch program" ${is_top_level})
option(LISTWATCH_TESTS "Build the unit tests" OFF)
option(LISTWATCH_WERROR "Treat warnings as errors" OFF)
set(LISTWATCH_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

if(is_top_level AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/compiler.cmake)
include(cmake/layer.cmake)

find_package(Threads REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libuv REQUIRED IMPORTED_TARGET libuv)
pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)

set(library_dependencies Threads::Threads OpenSSL::SSL PkgConfig::libuv PkgConfig::nghttp2
                         PkgConfig::yaml m)
listwatch_layer(core USES ${library_dependencies})
listwatch_layer(client USES listwatch_core)
include(cmake/library.cmake)
include(cmake/typed.cmake)

if(LISTWATCH_SERVER)
  find_package(ZLIB REQUIRED)
  pkg_check_modules(lmdb REQUIRED IMPORTED_TARGET lmdb)
  pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8)
  pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash>=0.8)
  listwatch_layer(server USES listwatch_core PkgConfig::lmdb PkgConfig::pcre2 PkgConfig::xxhash
                              ZLIB::ZLIB)

  # It links the library, but sees only the public headers.
  listwatch_layer(control USES $<LINK_ONLY:listwatch_client> Threads::Threads)

  file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS src/cli/*.c)
  # As objects, so that a name that two layers define is an error, and not whichever comes first.
  add_executable(listwatch_program ${cli_sources} $<TARGET_OBJECTS:listwatch_server>
                 $<TARGET_OBJECTS:listwatch_client> $<TARGET_OBJECTS:listwatch_control>)
  include(cmake/page.cmake)
  target_link_options(listwatch_program PRIVATE LINKER:--gc-sections)
  set_target_properties(listwatch_program PROPERTIES OUTPUT_NAME listwatch)
  target_link_libraries(listwatch_program PRIVATE listwatch_server listwatch_client listwatch_control)
endif()

if(is_top_level)
  add_subdirectory(examples)
  add_subdirectory(bench)
  include(cmake/install.cmake)
endif()

if(LISTWATCH_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
  add_subdirectory(tests/fuzz)
endif()
