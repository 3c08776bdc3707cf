# The JVMTI agent. One build serves JDK 8 and later, but it needs the headers of 11 or later.

find_program(JAVAC javac HINTS $ENV{JAVA_HOME}/bin)
get_filename_component(jdk_bin "${JAVAC}" REALPATH)
get_filename_component(jdk_bin "${jdk_bin}" DIRECTORY)
set(jdk_headers ${jdk_bin}/../include)
if(EXISTS ${jdk_headers}/jvmti.h)
  file(STRINGS ${jdk_headers}/jvmti.h new_enough REGEX JVMTI_VERSION_11)
endif()
if(NOT new_enough)
  message(NOTICE "The JVM agent is left out: it needs JDK 11 or later, on the PATH or in JAVA_HOME")
  return()
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.[ch] ../common/*.[ch]
     ${PROJECT_SOURCE_DIR}/src/hotspot/*.[ch])
add_library(holdfast_jvm MODULE ${sources})
target_include_directories(holdfast_jvm PRIVATE .. ${PROJECT_SOURCE_DIR}/src)
target_include_directories(holdfast_jvm SYSTEM PRIVATE ${jdk_headers} ${jdk_headers}/linux)
target_link_libraries(holdfast_jvm PRIVATE holdfast_probe_static)
# Its threads and hooks outlive a load that fails, so it must never be unmapped. A frozen copy
# cannot wait for the loader's lock, so symbols are bound at once.
target_link_options(holdfast_jvm PRIVATE LINKER:-z,nodelete LINKER:-z,now
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(holdfast_jvm PROPERTIES OUTPUT_NAME holdfast-jvm
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
add_dependencies(bindings holdfast_jvm)
install(TARGETS holdfast_jvm DESTINATION ${bindings_folder})
