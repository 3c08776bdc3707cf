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
install(TARGETS holdfast_node DESTINATION ${bindings_folder})
