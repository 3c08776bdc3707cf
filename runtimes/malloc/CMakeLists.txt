# Preloaded under `record --allocs`. It runs before any sanitizer could start, and so has none.

add_library(holdfast_malloc MODULE interposer.c)
target_include_directories(holdfast_malloc PRIVATE ..)
target_compile_options(holdfast_malloc PRIVATE -O2 -fno-builtin -fno-sanitize=all)
target_link_options(holdfast_malloc PRIVATE -fno-sanitize=all)
target_link_libraries(holdfast_malloc PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(holdfast_malloc PROPERTIES OUTPUT_NAME holdfast-malloc
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(bindings holdfast_malloc)
install(TARGETS holdfast_malloc DESTINATION ${bindings_folder})
