# LAYER/NAME_test.c becomes the program and test LAYER_NAME_test. The other C files of that folder
# are its helpers. A test whose source has the line "/* Runs under ThreadSanitizer. */" gets the
# label "threads".
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)
add_custom_target(thread_tests)

set(layers core client)
if(LISTWATCH_SERVER)
  list(APPEND layers server control)
endif()

foreach(layer IN LISTS layers)
  file(GLOB tests CONFIGURE_DEPENDS ${layer}/*_test.c)
  file(GLOB helpers CONFIGURE_DEPENDS support/*.c ${layer}/*.c)
  list(FILTER helpers EXCLUDE REGEX "_test\\.c$")

  add_library(${layer}_test_helpers STATIC ${helpers})
  target_include_directories(${layer}_test_helpers PUBLIC support)
  target_link_libraries(${layer}_test_helpers PUBLIC listwatch_${layer} listwatch_core
                        PkgConfig::cmocka PkgConfig::jansson)

  foreach(source IN LISTS tests)
    get_filename_component(stem ${source} NAME_WE)
    set(name ${layer}_${stem})
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE ${layer}_test_helpers)
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT 300)

    file(STRINGS ${source} threaded REGEX "Runs under ThreadSanitizer")
    if(threaded)
      set_tests_properties(${name} PROPERTIES LABELS threads)
      add_dependencies(thread_tests ${name})
    endif()
  endforeach()
endforeach()

# Lets the outside tests compare the codecs with Go's.
foreach(driver informer_driver controller_driver recorder_driver election_driver)
  add_executable(${driver} ../outside/drivers/${driver}.c)
  target_link_libraries(${driver} PRIVATE listwatch_client)
endforeach()
add_executable(schema_driver ../outside/drivers/schema_driver.c)
target_link_libraries(schema_driver PRIVATE listwatch_core)

# Lets them reach what the HTTP server promises its handlers.
if(LISTWATCH_SERVER)
  add_executable(http_driver ../outside/drivers/http_driver.c)
  target_link_libraries(http_driver PRIVATE listwatch_server)
endif()

# Lets them call the library's client.
add_executable(client_driver ../outside/drivers/client_driver.c)
target_link_libraries(client_driver PRIVATE listwatch_client)

# Lets them read through the typed accessors.
add_executable(typed_driver ../outside/drivers/typed_driver.c)
target_link_libraries(typed_driver PRIVATE listwatch::listwatch)

# Lets them put a failing disk under the program, and look into the stores that it leaves.
if(LISTWATCH_SERVER)
  add_library(disk_shim MODULE ../outside/drivers/disk_shim.c)
  set_target_properties(disk_shim PROPERTIES PREFIX "")
  target_compile_options(disk_shim PRIVATE -fno-sanitize=all)
  target_link_options(disk_shim PRIVATE -fno-sanitize=all)
  target_link_libraries(disk_shim PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  add_executable(store_driver ../outside/drivers/store_driver.c)
  target_link_libraries(store_driver PRIVATE listwatch_server)
endif()

# The checker of `listwatch verify` needs nothing else of the program.
if(LISTWATCH_SERVER)
  set(cli ${PROJECT_SOURCE_DIR}/src/cli)
  file(GLOB checker CONFIGURE_DEPENDS ${cli}/verify/observed.c ${cli}/verify/check/*.c)
  add_executable(cli_verify_test cli/verify_test.c ${checker})
  target_include_directories(cli_verify_test PRIVATE ${cli})
  target_link_libraries(cli_verify_test PRIVATE core_test_helpers)
  add_test(NAME cli_verify_test COMMAND cli_verify_test)
endif()
