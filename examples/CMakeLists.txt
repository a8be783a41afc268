# Builds as part of listwatch, or alone against an installed library.
cmake_minimum_required(VERSION 3.21)
project(listwatch_examples C)
if(NOT TARGET listwatch::listwatch)
  find_package(listwatch REQUIRED)
endif()

foreach(example pod_watcher label_cache first_controller note_operator demo)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE listwatch::listwatch)
endforeach()
