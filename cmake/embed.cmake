# cmake -DFOLDER=... -DOUTPUT=... -P embed.cmake writes a C file that holds the folder's files, as
# src/cli/ui/assets.h declares them.
file(GLOB names RELATIVE ${FOLDER} ${FOLDER}/*.html ${FOLDER}/*.css ${FOLDER}/*.js ${FOLDER}/*.svg)
set(arrays "")
set(entries "")
foreach(name ${names})
  string(MAKE_C_IDENTIFIER "file_${name}" array)
  file(READ ${FOLDER}/${name} content HEX)
  string(REGEX REPLACE "(..)" "0x\\1," content "${content}")
  string(APPEND arrays "static const unsigned char ${array}[] = {${content}};\n")
  string(APPEND entries "    {\"${name}\", ${array}, sizeof ${array}},\n")
endforeach()
file(WRITE ${OUTPUT}
     "#include \"assets.h\"\n\n${arrays}\nconst ui_asset ui_assets[] = {\n${entries}    {0},\n};\n")
