# listwatch/typed.h, which tools/typedgen writes from the schema table.
if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(WARNING "listwatch/typed.h is left out: making it needs CMAKE_CROSSCOMPILING_EMULATOR")
  return()
endif()

# It has its own copy of the table so that it can do without sanitizers: older ones crash at start
# on some kernels, which would break the build itself.
add_executable(listwatch_typedgen tools/typedgen/main.c src/core/text.c src/core/schema/schema.c
                                  src/core/schema/builtin.c src/core/schema/builtin_table.c)
target_include_directories(listwatch_typedgen PRIVATE src/core include)
target_compile_options(listwatch_typedgen PRIVATE -fno-sanitize=all)
target_link_options(listwatch_typedgen PRIVATE -fno-sanitize=all)

set(generated_include ${PROJECT_BINARY_DIR}/include)
set(typed_header ${generated_include}/listwatch/typed.h)
add_custom_command(
  OUTPUT ${typed_header}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${generated_include}/listwatch
  COMMAND listwatch_typedgen ${typed_header}
  DEPENDS listwatch_typedgen
  VERBATIM)
add_custom_target(listwatch_typed DEPENDS ${typed_header})

foreach(linkage shared static)
  add_dependencies(listwatch_${linkage} listwatch_typed)
  target_include_directories(listwatch_${linkage} INTERFACE $<BUILD_INTERFACE:${generated_include}>)
endforeach()
if(is_top_level)
  install(FILES ${typed_header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/listwatch)
endif()
