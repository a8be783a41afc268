add_executable(bench_informer informer.c)
set_target_properties(bench_informer PROPERTIES OUTPUT_NAME informer)
target_link_libraries(bench_informer PRIVATE listwatch::listwatch)

add_executable(bench_floor floor.c)
set_target_properties(bench_floor PROPERTIES OUTPUT_NAME floor)
target_link_libraries(bench_floor PRIVATE OpenSSL::Crypto)
