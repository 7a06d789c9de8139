# cmake -DFOLDER=... -DOUTPUT=... -P embed.cmake: writes each file of FOLDER as a C++ initialiser.
set(type.html "text/html; charset=utf-8")
set(type.css "text/css; charset=utf-8")
set(type.js "text/javascript; charset=utf-8")
set(type.svg "image/svg+xml")

file(GLOB_RECURSE names RELATIVE ${FOLDER}
     ${FOLDER}/*.html ${FOLDER}/*.css ${FOLDER}/*.js ${FOLDER}/*.svg)
set(text "")
foreach(name IN LISTS names)
  cmake_path(GET name EXTENSION LAST_ONLY extension)
  file(READ ${FOLDER}/${name} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  string(APPEND text "EmbeddedFile{\"/${name}\", {\"${escaped}\"sv, \"${type${extension}}\"}},\n")
endforeach()
file(WRITE ${OUTPUT} "${text}")
