# A libibumad program that tests/system/sim_shim_test.sh runs under `weft sim exec`. It is not
# sanitized, since it forks a thousand times.
add_executable(shim_client umad_test.cpp)
target_include_directories(shim_client PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(shim_client PRIVATE -O0 -fno-sanitize=all)
target_link_options(shim_client PRIVATE -fno-sanitize=all)
target_link_libraries(shim_client PRIVATE PkgConfig::libibumad GTest::gtest)
set_target_properties(shim_client PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
