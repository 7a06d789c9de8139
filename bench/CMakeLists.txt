find_package(benchmark REQUIRED)
pkg_check_modules(libibmad REQUIRED IMPORTED_TARGET libibmad)

# Each NAME_bench.cpp is a program of its own.
file(GLOB sources CONFIGURE_DEPENDS *_bench.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE weft_host weft_sim weft_sa weft_sm benchmark::benchmark
                                        PkgConfig::libibmad)
endforeach()
