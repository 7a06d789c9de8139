file(GLOB_RECURSE page_files CONFIGURE_DEPENDS page/*.html page/*.css page/*.js page/*.svg)
add_custom_command(
  OUTPUT embedded_files.inc
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/page -DOUTPUT=embedded_files.inc
          -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS embed.cmake ${page_files}
  COMMENT "Embedding the page"
  VERBATIM)

weft_layer(web)
target_sources(weft_web PRIVATE embedded_files.inc)
target_include_directories(weft_web PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
