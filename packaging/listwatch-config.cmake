# find_package(listwatch) gives listwatch::listwatch, the shared library.
# find_package(listwatch COMPONENTS static) also gives listwatch::static, which needs the development
# packages of what the library is built on.
include(${CMAKE_CURRENT_LIST_DIR}/listwatch-shared.cmake)
if(NOT TARGET listwatch::listwatch)
  add_library(listwatch::listwatch ALIAS listwatch::shared)
endif()

if("static" IN_LIST listwatch_FIND_COMPONENTS)
  include(CMakeFindDependencyMacro)
  find_dependency(Threads)
  find_dependency(OpenSSL 3)
  find_dependency(PkgConfig)
  pkg_check_modules(libuv REQUIRED IMPORTED_TARGET libuv)
  pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2)
  pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)
  include(${CMAKE_CURRENT_LIST_DIR}/listwatch-static.cmake)
endif()
