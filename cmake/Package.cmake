# Installs the manual, and the MAD library for find_package(weft) and for pkg-config.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(DIRECTORY ${PROJECT_BINARY_DIR}/manual/man1 TYPE MAN COMPONENT program)
install(FILES ${PROJECT_BINARY_DIR}/manual/weft.bash RENAME weft COMPONENT program
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES packaging/alerts.yml packaging/grafana.json COMPONENT program
        DESTINATION ${CMAKE_INSTALL_DATADIR}/weft)
install(FILES packaging/logrotate RENAME weft COMPONENT program
        DESTINATION ${CMAKE_INSTALL_SYSCONFDIR}/logrotate.d)
install(DIRECTORY docs/ TYPE DOC COMPONENT program)

# One archive, made of the objects that the layers have already compiled.
add_library(weft_library STATIC)
foreach(layer base wire mad host)
  target_sources(weft_library PRIVATE $<TARGET_OBJECTS:weft_${layer}>)
  add_dependencies(weft_library weft_${layer})
endforeach()
set_target_properties(weft_library PROPERTIES OUTPUT_NAME weft-mad LINKER_LANGUAGE CXX)
install(TARGETS weft_library COMPONENT library)

# weft.hpp and what it includes, and nothing else.
set(headers weft/weft.hpp)
set(installed "")
while(headers)
  list(POP_FRONT headers header)
  if(NOT header IN_LIST installed)
    list(APPEND installed ${header})
    cmake_path(GET header PARENT_PATH folder)
    install(FILES src/${header} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/${folder} COMPONENT library)
    file(STRINGS src/${header} included REGEX "^#include \"weft/")
    list(TRANSFORM included REPLACE "#include \"(.*)\".*" "\\1")
    list(APPEND headers ${included})
  endif()
endwhile()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/weft)
configure_package_config_file(cmake/weft-config.cmake.in weft-config.cmake
                              INSTALL_DESTINATION ${package_folder}
                              PATH_VARS CMAKE_INSTALL_INCLUDEDIR CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(weft-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/weft-config.cmake ${PROJECT_BINARY_DIR}/weft-config-version.cmake
        DESTINATION ${package_folder} COMPONENT library)

# Relative to the file itself, since `cmake --install --prefix` can move it.
file(RELATIVE_PATH headers_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/weft-mad.pc.in weft-mad.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/weft-mad.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
        COMPONENT library)
