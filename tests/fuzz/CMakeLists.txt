# NAME_fuzz.c becomes the libFuzzer program NAME_fuzz, which starts from seeds/NAME/. They need clang
# and a LISTWATCH_SANITIZE with fuzzer-no-link. In any other build they are only there for the linter.
set(src ${PROJECT_SOURCE_DIR}/src)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)

# Only what the parsers need, so that this build stays short. A target stands in for the rest.
file(GLOB parsers CONFIGURE_DEPENDS ${src}/core/json/*.c ${src}/core/schema/*.c ${src}/core/yaml/*.c
     ${src}/server/patch/*.c ${src}/server/fields/*.c ${src}/core/selector*.c)
foreach(name core/alloc core/arena core/base64 core/buffer core/clock core/errors core/field_path
        core/hash_map core/names core/quantity core/text core/utf8 core/net/http1 core/net/url
        server/api/continue_token server/registry/status client/options client/object/convert
        client/object/equal client/object/key_table client/object/pack client/object/pack_protobuf
        client/object/pack_text client/object/read
        client/rest/page client/rest/response
        client/rest/route client/rest/stream client/rest/watch core/log server/store/store
        server/store/etcd/beta_definition server/store/etcd/follower server/store/etcd/grpc_inbox
        server/store/etcd/keys server/store/etcd/messages server/store/etcd/value)
  list(APPEND parsers ${src}/${name}.c)
endforeach()

add_library(fuzzed STATIC EXCLUDE_FROM_ALL ${parsers})
set_target_properties(fuzzed PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(fuzzed PUBLIC ${PROJECT_SOURCE_DIR}/include ${src}/core ${src}/server
                           ${src}/client ../unit/core)
target_link_libraries(fuzzed PUBLIC Threads::Threads PkgConfig::jansson PkgConfig::yaml ZLIB::ZLIB m)

# Without coverage, which would reward the fuzzer for exploring the checks.
add_library(fuzz_support STATIC EXCLUDE_FROM_ALL support.c mutate.c ../unit/core/json_oracle.c)
target_link_libraries(fuzz_support PUBLIC fuzzed)
if(LISTWATCH_SANITIZE MATCHES fuzzer)
  target_compile_options(fuzz_support PRIVATE -fno-sanitize=fuzzer-no-link)
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_custom_target(fuzzers)
file(GLOB targets CONFIGURE_DEPENDS *_fuzz.c)
foreach(source IN LISTS targets)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE fuzz_support)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${name})
endforeach()
