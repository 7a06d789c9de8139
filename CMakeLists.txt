cmake_minimum_required(VERSION 3.22)
project(weft VERSION 0.1.0 DESCRIPTION "The InfiniBand management plane" LANGUAGES CXX)

option(WEFT_TESTS "Build the tests" ON)
option(WEFT_BENCHMARKS "Build the benchmarks" OFF)
option(WEFT_WERROR "Treat warnings as errors" OFF)
set(WEFT_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

add_subdirectory(src/weft)

if(WEFT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(WEFT_BENCHMARKS)
  add_subdirectory(bench)
endif()
