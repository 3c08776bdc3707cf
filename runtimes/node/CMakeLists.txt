# Neither library needs Node or its headers to build.

# The agent goes into a process that may have another C library than ours, in a container. So it is
# linked against none, and takes each function from the one that the process has.
file(GLOB sources CONFIGURE_DEPENDS agent/*.[ch] ../common/frozen_copy.[ch])
add_library(holdfast_node MODULE ${sources})
target_include_directories(holdfast_node PRIVATE ..)
target_compile_options(holdfast_node PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE -fvisibility=hidden)
# Node may call it back long after Holdfast has gone, so it must never be unmapped.
target_link_options(holdfast_node PRIVATE -fno-sanitize=all -nostdlib LINKER:-z,nodelete LINKER:-z,now)
target_link_libraries(holdfast_node PRIVATE gcc)
set_target_properties(holdfast_node PROPERTIES OUTPUT_NAME holdfast-node
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(bindings holdfast_node)
install(TARGETS holdfast_node DESTINATION ${bindings_folder})

file(GLOB sources CONFIGURE_DEPENDS ledger/*.[ch] ../common/settings.[ch])
add_library(holdfast_napi MODULE ${sources})
target_include_directories(holdfast_napi PRIVATE ..)
target_link_libraries(holdfast_napi PRIVATE holdfast_probe_static ${CMAKE_DL_LIBS})
target_link_options(holdfast_napi PRIVATE LINKER:-z,nodelete
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/ledger/exports.map)
set_target_properties(holdfast_napi PROPERTIES OUTPUT_NAME holdfast-napi
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
configure_file(ledger/boot.cjs ${PROJECT_BINARY_DIR}/holdfast-napi.cjs COPYONLY)
add_dependencies(bindings holdfast_napi)
install(TARGETS holdfast_napi DESTINATION ${bindings_folder})
install(FILES ${PROJECT_BINARY_DIR}/holdfast-napi.cjs DESTINATION ${bindings_folder})
