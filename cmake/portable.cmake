# The static program of scripts/build-portable, which first puts ISA-L and the bindings in
# portable-parts. It has the usual build's objects. Those of src/portable come first, so that its
# bindings.c takes the place of src/live's.

if(HOLDFAST_SANITIZE)
  return()
endif()

set(parts ${PROJECT_BINARY_DIR}/portable-parts)
file(GLOB portable_sources CONFIGURE_DEPENDS src/portable/*.[ch])
add_executable(holdfast_portable EXCLUDE_FROM_ALL ${cli_sources} ${portable_sources})
target_include_directories(holdfast_portable PRIVATE src include runtimes ${ARCHIVE_INCLUDE_DIRS}
                           ${HTTP_INCLUDE_DIRS})
set_source_files_properties(src/portable/bindings.c PROPERTIES OBJECT_DEPENDS ${parts}/bindings.tar
                            COMPILE_DEFINITIONS HOLDFAST_CARRIED="${parts}/bindings.tar")
set_target_properties(holdfast_portable PROPERTIES OUTPUT_NAME holdfast
                      RUNTIME_OUTPUT_DIRECTORY ${parts})

# By their files, since the targets would bring the shared libraries with them.
set(own_libraries holdfast_web holdfast_core holdfast_probe_static)
add_dependencies(holdfast_portable ${own_libraries})
foreach(library IN LISTS own_libraries)
  target_link_libraries(holdfast_portable PRIVATE $<TARGET_FILE:${library}>)
endforeach()
target_link_libraries(holdfast_portable PRIVATE ${parts}/libisal.a jansson sqlite3 dw elf microhttpd
                      archive nettle zstd lz4 lzma bz2 z unistring supc++ m pthread)

# The linker warns of each function that would need the system's own glibc.
target_link_options(holdfast_portable PRIVATE -static-pie -s LINKER:--gc-sections,--fatal-warnings
                    LINKER:-z,noexecstack)
foreach(name dlopen dlsym setlocale newlocale nl_langinfo iconv_open wcwidth)
  target_link_options(holdfast_portable PRIVATE LINKER:--wrap=${name})
endforeach()

# See the end of system_files.c.
execute_process(COMMAND ${CMAKE_C_COMPILER} --sysroot=${CMAKE_SYSROOT}/ -print-file-name=libmicrohttpd.a
                OUTPUT_VARIABLE http_archive OUTPUT_STRIP_TRAILING_WHITESPACE)
execute_process(COMMAND ${CMAKE_NM} --undefined-only ${http_archive} OUTPUT_VARIABLE wanted ERROR_QUIET)
string(REGEX MATCHALL "gnutls_[a-z0-9_]+" tls_functions "${wanted}")
list(FILTER tls_functions EXCLUDE REGEX "^gnutls_global_")
foreach(name IN LISTS tls_functions)
  target_link_options(holdfast_portable PRIVATE LINKER:--defsym=${name}=abort)
endforeach()
