# A project of its own, built against an installed weft:
#
#   cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build/examples
cmake_minimum_required(VERSION 3.22)
project(weft_examples LANGUAGES CXX)

find_package(weft 0.1 REQUIRED)

foreach(name blocking_query concurrent_queries vendor_server vendor_client)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE weft::mad)
endforeach()
