# listwatch_layer(NAME USES target...) makes src/NAME the static library listwatch_NAME. A layer can
# include only its own headers, the public ones and those of the layers it uses, which is what keeps
# client and server apart.
function(listwatch_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" USES)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.c)
  add_library(listwatch_${name} STATIC ${sources})
  target_include_directories(listwatch_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src/${name}
                             ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(listwatch_${name} PUBLIC ${layer_USES})
endfunction()
