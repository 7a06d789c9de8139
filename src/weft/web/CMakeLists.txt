set(type.html "text/html; charset=utf-8")
set(type.css "text/css; charset=utf-8")
set(type.js "text/javascript; charset=utf-8")
set(type.svg "image/svg+xml")

# Each file of the page becomes a C++ initialiser. This is done while configuring, so that a linter
# finds the result in a tree that was never built.
file(GLOB_RECURSE names CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/page
     page/*.html page/*.css page/*.js page/*.svg)
set(text "")
foreach(name IN LISTS names)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${name})
  cmake_path(GET name EXTENSION LAST_ONLY extension)
  file(READ page/${name} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(APPEND text "EmbeddedFile{\"/${name}\", {\"${escaped}\"sv, \"${type${extension}}\"}},\n")
endforeach()
file(CONFIGURE OUTPUT embedded_files.inc CONTENT "@text@" @ONLY)

weft_layer(web)
target_include_directories(weft_web SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
