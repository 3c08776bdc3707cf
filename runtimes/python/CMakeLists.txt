# The CPython binding, built once for each minor version that is found with its headers.

set(HOLDFAST_PYTHONS "" CACHE STRING "More Python interpreters to build the binding for")
string(REPLACE ":" ";" candidates "$ENV{HOLDFAST_PYTHONS}")
list(APPEND candidates ${HOLDFAST_PYTHONS} /usr/bin/python3 python3 python3.11 python3.12
     python3.13 python3.14)
if(CMAKE_CROSSCOMPILING)
  set(candidates ${HOLDFAST_PYTHONS}) # the others are this machine's
endif()
set(question "import sys, sysconfig as c
assert sys.implementation.name == 'cpython' and (3, 11) <= sys.version_info < (3, 15)
assert not c.get_config_var('Py_GIL_DISABLED')
print(c.get_config_var('SOABI'), c.get_path('include'), sep=';')")

set(output ${PROJECT_BINARY_DIR}/python)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.[ch] ../common/*.[ch])

function(add_python_binding abi headers)
  set(target holdfast_${abi})
  if(TARGET ${target} OR NOT EXISTS ${headers}/internal/pycore_frame.h)
    return()
  endif()
  add_library(${target} MODULE ${sources})
  target_include_directories(${target} PRIVATE ..)
  target_include_directories(${target} SYSTEM PRIVATE ${headers})
  target_compile_definitions(${target} PRIVATE NDEBUG)
  target_link_libraries(${target} PRIVATE holdfast_probe_static)
  target_link_options(${target} PRIVATE
                      LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME _binding.${abi}
                        LIBRARY_OUTPUT_DIRECTORY ${output}/packages/holdfast)
  install(TARGETS ${target} DESTINATION ${bindings_folder}/python/packages/holdfast)
  add_dependencies(bindings ${target})
  set(built TRUE PARENT_SCOPE)
endfunction()

foreach(python IN LISTS candidates)
  execute_process(COMMAND ${python} -c "${question}" OUTPUT_VARIABLE answer RESULT_VARIABLE refused
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(NOT refused)
    add_python_binding(${answer})
  endif()
endforeach()

# For a system whose interpreters cannot run here: folders named like include/python3.12, and a
# platform such as x86_64-linux-musl.
foreach(headers ${HOLDFAST_PYTHON_HEADERS})
  string(REGEX MATCH "[0-9]+$" minor ${headers})
  add_python_binding(cpython-3${minor}-${HOLDFAST_PYTHON_PLATFORM} ${headers})
endforeach()
if(NOT built)
  message(NOTICE "The Python binding is left out: it needs CPython 3.11 to 3.14, with its headers")
endif()

# These find a binding that pip installed, too.
foreach(file boot/sitecustomize.py holdfast/__init__.py holdfast/_binding.pyi holdfast/py.typed)
  string(REGEX REPLACE "^holdfast" packages/holdfast place ${file})
  configure_file(${file} ${output}/${place} COPYONLY)
  get_filename_component(folder ${place} DIRECTORY)
  install(FILES ${file} DESTINATION ${bindings_folder}/python/${folder})
endforeach()

# For a Python that comes later, the sources are installed with a script that builds them.
file(GLOB_RECURSE shipped CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} *.[ch] exports.map
     ../common/*.[ch] ${PROJECT_SOURCE_DIR}/include/*.h ${PROJECT_SOURCE_DIR}/src/probe/*.[ch]
     ${PROJECT_SOURCE_DIR}/src/walk/*.[ch] ${PROJECT_SOURCE_DIR}/src/base/common.h)
list(TRANSFORM shipped PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE shipped_paths)
add_custom_command(OUTPUT ${output}/source.tar DEPENDS ${shipped_paths}
                   COMMAND ${CMAKE_COMMAND} -E tar cf ${output}/source.tar ${shipped}
                   WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} VERBATIM)
add_custom_target(holdfast_python_source ALL DEPENDS ${output}/source.tar)
configure_file(build-binding ${output}/build-binding @ONLY)
install(FILES ${output}/source.tar DESTINATION ${bindings_folder}/python)
install(PROGRAMS ${output}/build-binding DESTINATION ${bindings_folder}/python)
