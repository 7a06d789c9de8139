file(GLOB_RECURSE commands CONFIGURE_DEPENDS *.cpp)
file(GLOB command_line CONFIGURE_DEPENDS cli/*.cpp)
list(REMOVE_ITEM commands ${command_line})

# CLI11 is slow to compile, so only cli/ sees it, as one unit and barely optimised. Without any,
# setting up the options takes most of a short command's time.
add_library(weft_command_line OBJECT ${command_line})
set_target_properties(weft_command_line PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(weft_command_line PRIVATE -O1)
target_compile_definitions(weft_command_line PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
target_link_libraries(weft_command_line PRIVATE weft_base CLI11::CLI11)

add_executable(weft ${commands})
target_compile_options(weft PRIVATE -O1)
target_link_libraries(weft PRIVATE weft_command_line weft_daemon weft_monitor weft_store weft_serve
                                   weft_http weft_web weft_report nlohmann_json::nlohmann_json
                                   PkgConfig::libarchive)
set_target_properties(weft PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS weft RUNTIME COMPONENT program)
add_custom_command(TARGET weft POST_BUILD
                   COMMAND ${CMAKE_COMMAND} -E rm -rf ${PROJECT_BINARY_DIR}/manual
                   COMMAND weft write-manual ${PROJECT_BINARY_DIR}/manual)

pkg_check_modules(libsystemd IMPORTED_TARGET libsystemd)
if(libsystemd_FOUND)
  set_source_files_properties(process/service.cpp PROPERTIES COMPILE_DEFINITIONS WEFT_HAS_SYSTEMD)
  target_link_libraries(weft PRIVATE PkgConfig::libsystemd)
  # Without libsystemd the unit would wait in vain for the program to say that it is ready.
  install(FILES ${PROJECT_SOURCE_DIR}/packaging/weft.service
                ${PROJECT_SOURCE_DIR}/packaging/weft@.service
                ${PROJECT_SOURCE_DIR}/packaging/weft-monitor.service
          DESTINATION lib/systemd/system COMPONENT program)
endif()

# `weft sim exec` looks for the preloaded library beside the program, then where it is installed.
add_dependencies(weft weft_shim)
file(RELATIVE_PATH shim_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/weft)
target_compile_definitions(weft PRIVATE WEFT_SHIM_FOLDER="${shim_folder}")
