# Each NAME_fuzz.cpp is a libFuzzer program; scripts/fuzz builds and runs one.
# A line "// Uses: LAYER..." in it names the layers that it links.
if(WEFT_FUZZ)
  # Feedback from each step of an edit distance is slow, and fills the corpus with misspellings.
  # The sanitizers still watch this file. Unless its templates are inlined, the linker swaps them
  # for other files' copies, which do give feedback.
  set_source_files_properties(
    ${PROJECT_SOURCE_DIR}/src/weft/base/suggestion.cpp TARGET_DIRECTORY weft_base
    PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS "-O3;-fno-sanitize=fuzzer-no-link")
endif()

file(GLOB sources CONFIGURE_DEPENDS *_fuzz.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  file(STRINGS ${source} uses REGEX "^// Uses: ")
  string(REPLACE "// Uses: " "" uses "${uses}")
  separate_arguments(uses)
  list(TRANSFORM uses PREPEND weft_)
  if(WEFT_FUZZ)
    add_executable(${name} ${source})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    # Any compiler can at least keep it from rotting.
    add_library(${name} OBJECT ${source})
    target_compile_options(${name} PRIVATE -O0)
  endif()
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE ${uses})
endforeach()
