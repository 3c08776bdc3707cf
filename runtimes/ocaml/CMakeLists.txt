# Preloaded into OCaml's native programs. It needs no OCaml to build.

if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  message(NOTICE "The OCaml binding is left out: it knows only x86-64's frames")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.[ch] ../common/notes.[ch] ../common/settings.[ch])
add_library(holdfast_ocaml MODULE ${sources})
target_include_directories(holdfast_ocaml PRIVATE ..)
target_link_libraries(holdfast_ocaml PRIVATE holdfast_probe_static ${CMAKE_DL_LIBS})
target_link_options(holdfast_ocaml PRIVATE
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(holdfast_ocaml PROPERTIES OUTPUT_NAME holdfast-ocaml
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(bindings holdfast_ocaml)
install(TARGETS holdfast_ocaml DESTINATION ${bindings_folder})
