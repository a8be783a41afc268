# Builds the page of `listwatch ui` into the program.
set(ui_folder ${PROJECT_SOURCE_DIR}/src/cli/ui)
set(ui_assets ${PROJECT_BINARY_DIR}/ui_assets.c)
file(GLOB page_files CONFIGURE_DEPENDS ${ui_folder}/page/*)
add_custom_command(OUTPUT ${ui_assets}
                   COMMAND ${CMAKE_COMMAND} -DFOLDER=${ui_folder}/page -DOUTPUT=${ui_assets}
                           -P ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
                   DEPENDS ${page_files} ${CMAKE_CURRENT_LIST_DIR}/embed.cmake VERBATIM)
set_source_files_properties(${ui_assets} PROPERTIES INCLUDE_DIRECTORIES ${ui_folder})
target_sources(listwatch_program PRIVATE ${ui_assets})
