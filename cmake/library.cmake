# liblistwatch as its users link it: listwatch::listwatch (shared, or static when built as part of
# another project without BUILD_SHARED_LIBS), listwatch::shared and listwatch::static.
set(library_objects $<TARGET_OBJECTS:listwatch_core> $<TARGET_OBJECTS:listwatch_client>)

add_library(listwatch_shared SHARED ${library_objects})
target_link_options(listwatch_shared PRIVATE LINKER:--gc-sections)
set_target_properties(listwatch_shared PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR})

# Hidden visibility does nothing in an archive. So the objects become one, in which only the public
# names stay global and none can clash with a name of the user's.
set(merged_object ${PROJECT_BINARY_DIR}/liblistwatch.o)
add_custom_command(
  OUTPUT ${merged_object}
  COMMAND ${CMAKE_LINKER} -r -o ${merged_object} ${library_objects}
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${merged_object}
  DEPENDS listwatch_core listwatch_client
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(listwatch_static STATIC ${merged_object})

foreach(linkage shared static)
  set_target_properties(listwatch_${linkage} PROPERTIES OUTPUT_NAME listwatch EXPORT_NAME ${linkage}
                        LINKER_LANGUAGE C)
  target_link_libraries(listwatch_${linkage} PRIVATE ${library_dependencies})
  target_include_directories(listwatch_${linkage} INTERFACE
                             $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  add_library(listwatch::${linkage} ALIAS listwatch_${linkage})
endforeach()

if(is_top_level OR BUILD_SHARED_LIBS)
  add_library(listwatch::listwatch ALIAS listwatch_shared)
else()
  add_library(listwatch::listwatch ALIAS listwatch_static)
  set_target_properties(listwatch_shared PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
