find_package(GTest REQUIRED)
include(GoogleTest)

# weft_tests(NAME USES targets...): the program NAME_tests, made of the sources in tests/NAME.
function(weft_tests name)
  cmake_parse_arguments(ARG "" "" "USES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(${name}_tests ${sources})
  target_include_directories(${name}_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  # Optimising the tests themselves takes longer than running them.
  target_compile_options(${name}_tests PRIVATE -O0)
  target_link_libraries(${name}_tests PRIVATE ${ARG_USES} GTest::gmock GTest::gtest_main)
  gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 300)
endfunction()

pkg_check_modules(libibmad REQUIRED IMPORTED_TARGET libibmad)

weft_tests(base USES weft_base)
weft_tests(wire USES weft_wire PkgConfig::libibmad PkgConfig::libibverbs)
find_path(OPENSM_HEADERS iba/ib_types.h PATH_SUFFIXES infiniband REQUIRED)
target_include_directories(wire_tests SYSTEM PRIVATE ${OPENSM_HEADERS})
weft_tests(mad USES weft_mad weft_sim)
weft_tests(fabric USES weft_fabric)
weft_tests(policy USES weft_policy)
weft_tests(verify USES weft_verify)
weft_tests(routing USES weft_routing weft_verify)
weft_tests(sim USES weft_sim)
add_subdirectory(sim/shim)
weft_tests(follow USES weft_follow weft_sim)
weft_tests(orders USES weft_orders)
weft_tests(diag USES weft_diag weft_routing weft_sim)
weft_tests(console USES weft_daemon weft_http weft_sim nlohmann_json::nlohmann_json)
weft_tests(monitor USES weft_monitor weft_daemon weft_sim nlohmann_json::nlohmann_json)
weft_tests(sm USES weft_daemon weft_sim)
weft_tests(sa USES weft_daemon weft_sim)
weft_tests(harm USES weft_daemon weft_sim nlohmann_json::nlohmann_json)
weft_tests(memory USES weft_daemon weft_sim nlohmann_json::nlohmann_json)
weft_tests(virtual USES weft_monitor weft_daemon weft_sim nlohmann_json::nlohmann_json)
weft_tests(rough USES weft_daemon weft_sim nlohmann_json::nlohmann_json)
weft_tests(report USES weft_report weft_daemon nlohmann_json::nlohmann_json)
weft_tests(whole USES weft_daemon weft_sim)
weft_tests(host USES weft_host)
weft_tests(store USES weft_store)

# system/query_test.sh runs this on a simulated node, with OpenSM as the SA.
add_executable(opensm_tests opensm/sa_client_test.cpp)
target_compile_options(opensm_tests PRIVATE -O0)
target_link_libraries(opensm_tests PRIVATE weft_host GTest::gtest_main)
# Here the test itself does much of the work.
target_compile_options(whole_tests PRIVATE -O1)

# Each script in system/ drives the built program from outside, beside tools that others wrote.
file(GLOB system_tests CONFIGURE_DEPENDS system/*_test.sh)
foreach(script IN LISTS system_tests)
  cmake_path(GET script STEM name)
  add_test(NAME system.${name} COMMAND ${script})
  set_tests_properties(system.${name} PROPERTIES LABELS system TIMEOUT 600
                       ENVIRONMENT "WEFT_BUILD=${PROJECT_BINARY_DIR}")
endforeach()

# Debian's pytest and matplotlib belong to its own Python, whichever comes first on the PATH.
add_test(NAME bench_report COMMAND /usr/bin/python3 -B -m pytest --quiet tests/bench
         WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

# A sanitized archive needs sanitized users, and a sanitized program is too slow under emulation.
if(NOT WEFT_SANITIZE)
  add_test(NAME package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/run.sh)
  set_tests_properties(package PROPERTIES LABELS package TIMEOUT 600
                       ENVIRONMENT "WEFT_BUILD=${PROJECT_BINARY_DIR};CXX=${CMAKE_CXX_COMPILER}")

  # This program runs only inside the virtual machine that run.sh boots.
  file(GLOB kernel_sources CONFIGURE_DEPENDS kernel/*.cpp)
  add_executable(kernel_tests ${kernel_sources})
  target_include_directories(kernel_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_options(kernel_tests PRIVATE -O1)
  target_link_libraries(kernel_tests PRIVATE weft_host GTest::gtest_main)
  add_test(NAME kernel COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/kernel/run.sh $<TARGET_FILE:kernel_tests>)
  set_tests_properties(kernel PROPERTIES LABELS kernel TIMEOUT 900)
endif()
