pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

set(launcher ${CMAKE_CROSSCOMPILING_EMULATOR})

# Old sanitizer runtimes cannot start under the wider address randomisation of new kernels.
find_program(SETARCH setarch)
if(SETARCH AND HOLDFAST_SANITIZE)
  execute_process(COMMAND ${SETARCH} -R true RESULT_VARIABLE refused ERROR_QUIET)
  if(NOT refused)
    set(launcher ${SETARCH} -R)
  endif()
endif()

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
if(HOLDFAST_SANITIZE STREQUAL "thread")
  list(FILTER unit_tests EXCLUDE REGEX test_numbers) # long, and on one thread
endif()
foreach(source IN LISTS unit_tests)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE holdfast_core PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND ${launcher} $<TARGET_FILE:${name}>)
endforeach()

add_subdirectory(fuzz)

find_program(PYTEST NAMES pytest-3 pytest REQUIRED)
if(HOLDFAST_SANITIZE STREQUAL "thread")
  set(selection -m threaded)
elseif(HOLDFAST_SANITIZE)
  set(selection -m "not unsanitized")
endif()
add_test(NAME end_to_end COMMAND ${launcher} ${PYTEST} -q --durations 10 -n auto --maxprocesses 4
                                 --dist loadfile --junitxml ${PROJECT_BINARY_DIR}/results.xml ${selection}
                                 ${CMAKE_CURRENT_SOURCE_DIR}/e2e)
set_tests_properties(end_to_end PROPERTIES ENVIRONMENT
                     "HOLDFAST=$<TARGET_FILE:holdfast>;PYTHONDONTWRITEBYTECODE=1")
