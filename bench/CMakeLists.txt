find_package(benchmark REQUIRED)
pkg_check_modules(libibmad REQUIRED IMPORTED_TARGET libibmad)

add_custom_target(benchmarks)

# Each NAME_bench.cpp is a program of its own.
file(GLOB sources CONFIGURE_DEPENDS *_bench.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE weft_host weft_sim weft_sa weft_sm weft_store benchmark::benchmark
                                        PkgConfig::libibmad)
  add_dependencies(benchmarks ${name})
endforeach()

add_library(smp_counter MODULE smp_counter.cpp)
target_link_libraries(smp_counter PRIVATE PkgConfig::libibumad ${CMAKE_DL_LIBS})
add_dependencies(benchmarks smp_counter)
