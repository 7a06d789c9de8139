# Loaded into other people's programs: it links no layer of weft, and is never sanitized.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(weft_shim MODULE ${sources} ../serve/exchange.cpp)
target_include_directories(weft_shim PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_options(weft_shim PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE)
target_link_options(weft_shim PRIVATE -fno-sanitize=all -Wl,-z,defs
                    -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(weft_shim PRIVATE tsl::robin_map ${CMAKE_DL_LIBS})
set_target_properties(weft_shim PROPERTIES OUTPUT_NAME weft-shim UNITY_BUILD_BATCH_SIZE 0
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS weft_shim LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/weft COMPONENT program)
