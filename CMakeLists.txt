cmake_minimum_required(VERSION 3.16)
project(holdfast VERSION 1.1.0 LANGUAGES C)

string(COMPARE EQUAL ${CMAKE_SYSTEM_NAME} Linux on_linux)
option(HOLDFAST_LIVE "Work on running programs too. Without it there is only the program, which reads \
files and needs neither Linux nor libdw" ${on_linux})
option(HOLDFAST_TESTS "Build the tests, which need cmocka, pytest and a JDK" OFF)
option(HOLDFAST_WERROR "Treat warnings as errors" OFF)
set(HOLDFAST_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize: address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.21)
  set(CMAKE_C_STANDARD 17)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(GNUInstallDirs)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
if(APPLE)
  include(cmake/macos.cmake)
endif()
set(libraries jansson>=2.13 libisal libzstd sqlite3>=3.31)
if(HOLDFAST_LIVE)
  list(APPEND libraries libdw)
endif()
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET ${libraries})
# libstdc++ is for its one function that makes C++ names readable.
set_property(TARGET PkgConfig::LIBRARIES APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${CMAKE_DL_LIBS}
             $<$<BOOL:${HOLDFAST_LIVE}>:-l:libstdc++.so.6>)

# The same objects go into the program and the shared libraries.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT APPLE)
  add_compile_options(-fno-semantic-interposition)
endif()

set(bindings_folder ${CMAKE_INSTALL_LIBDIR}/holdfast)
file(RELATIVE_PATH bindings_from_program ${CMAKE_INSTALL_FULL_BINDIR}
     ${CMAKE_INSTALL_FULL_LIBDIR}/holdfast)
add_compile_definitions(HOLDFAST_VERSION="${PROJECT_VERSION}" HOLDFAST_LIVE=$<BOOL:${HOLDFAST_LIVE}>
                        HOLDFAST_BINDINGS_FROM_PROGRAM="${bindings_from_program}")
if(HOLDFAST_LIVE)
  add_compile_definitions(_GNU_SOURCE)
else()
  add_compile_definitions(_XOPEN_SOURCE=700 _DEFAULT_SOURCE _DARWIN_C_SOURCE)
  add_compile_options(-include ${PROJECT_SOURCE_DIR}/src/base/os.h -Werror=implicit-function-declaration)
endif()
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wvla)
if(HOLDFAST_WERROR)
  add_compile_options(-Werror)
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
  add_compile_options(-mpopcnt) # in every x86-64 processor since 2008
endif()
if(HOLDFAST_SANITIZE)
  add_compile_options(-fsanitize=${HOLDFAST_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${HOLDFAST_SANITIZE})
  # These misfire at the tests' -O1. The release build keeps them.
  add_compile_options("$<$<C_COMPILER_ID:GNU>:-Wno-format-truncation;-Wno-stringop-overread>")
endif()

file(GLOB_RECURSE all_sources CONFIGURE_DEPENDS src/*.[ch])
add_custom_command(
  OUTPUT build_fingerprint.c
  COMMAND ${CMAKE_COMMAND} -DSOURCE_DIR=${PROJECT_SOURCE_DIR}/src -DOUTPUT=build_fingerprint.c
          -P ${PROJECT_SOURCE_DIR}/cmake/fingerprint.cmake
  DEPENDS ${all_sources}
  VERBATIM)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.[ch])
file(GLOB manual_sources CONFIGURE_DEPENDS src/manual/*.[ch])
file(GLOB web_sources CONFIGURE_DEPENDS src/web/*.[ch] src/mcp/*.[ch])
file(GLOB_RECURSE probe_sources CONFIGURE_DEPENDS src/probe/*.[ch] src/walk/*.[ch])
set(core_sources ${all_sources})
list(REMOVE_ITEM core_sources ${cli_sources} ${manual_sources} ${web_sources} ${probe_sources})
list(FILTER core_sources EXCLUDE REGEX "/src/portable/[^/]*$")
if(HOLDFAST_LIVE)
  list(FILTER core_sources EXCLUDE REGEX "_(posix|none)\\.c$")
  list(APPEND core_sources runtimes/common/channel.c)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
    list(FILTER core_sources EXCLUDE REGEX "/injection/unsupported\\.c$")
  else()
    list(FILTER core_sources EXCLUDE REGEX "/injection/")
    list(APPEND core_sources src/live/injection/unsupported.c)
  endif()
else()
  file(GLOB_RECURSE live_sources CONFIGURE_DEPENDS src/api/*.c src/live/*.c src/views/live/*.c
       src/base/os_linux.c src/events/symbols.c src/formats/hprof/companion_builder.c)
  list(FILTER live_sources EXCLUDE REGEX "_none\\.c$")
  file(GLOB walk_sources CONFIGURE_DEPENDS src/walk/*.c)
  list(REMOVE_ITEM core_sources ${live_sources})
  list(APPEND core_sources ${walk_sources})
endif()

# Only its headers: it is loaded when an archive is met.
pkg_check_modules(ARCHIVE REQUIRED libarchive>=3.3)

add_library(holdfast_core_objects OBJECT ${core_sources} src/probe/checksum.c build_fingerprint.c)
target_include_directories(holdfast_core_objects PRIVATE src include runtimes ${ARCHIVE_INCLUDE_DIRS})
target_link_libraries(holdfast_core_objects PRIVATE PkgConfig::LIBRARIES)

add_library(holdfast_core STATIC $<TARGET_OBJECTS:holdfast_core_objects>)
target_include_directories(holdfast_core PUBLIC src include runtimes)
target_link_libraries(holdfast_core PUBLIC PkgConfig::LIBRARIES Threads::Threads)
if(HOLDFAST_LIVE)
  include(cmake/libraries.cmake)
  target_link_libraries(holdfast_core PUBLIC holdfast_probe_static)
endif()

add_library(holdfast_web STATIC ${web_sources})
pkg_check_modules(HTTP REQUIRED libmicrohttpd>=0.9.71)
target_include_directories(holdfast_web PRIVATE ${HTTP_INCLUDE_DIRS})
target_link_libraries(holdfast_web PUBLIC holdfast_core)
set(bundle ${PROJECT_SOURCE_DIR}/web/bundle)
set_source_files_properties(src/web/html.c PROPERTIES COMPILE_DEFINITIONS HOLDFAST_BUNDLE="${bundle}"
                            OBJECT_DEPENDS "${bundle}/page.js;${bundle}/page.css;${bundle}/hashes.txt")

add_executable(holdfast ${cli_sources})
target_link_libraries(holdfast PRIVATE holdfast_web)
if(HOLDFAST_SANITIZE)
  # The tests start it thousands of times, and would each time relocate the sanitizers' tables
  # and load their libraries. Clang links those statically anyway.
  target_link_options(holdfast PRIVATE -no-pie
                      "$<$<C_COMPILER_ID:GNU>:-static-libasan;-static-libubsan>")
endif()
install(TARGETS holdfast)
include(cmake/manual.cmake)

# The rest is for Linux. `make test` runs the end-to-end tests that need none of it on this build.
if(NOT HOLDFAST_LIVE)
  return()
endif()

# ThreadSanitizer cannot be loaded into a runtime that was built without it.
if(NOT HOLDFAST_SANITIZE STREQUAL "thread")
  add_custom_target(bindings)
  add_subdirectory(runtimes/jvm)
  add_subdirectory(runtimes/malloc)
  add_subdirectory(runtimes/python)
  add_subdirectory(runtimes/ocaml)
  add_subdirectory(runtimes/node)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
    add_subdirectory(runtimes/copier)
  endif()
endif()

if(HOLDFAST_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

include(cmake/package.cmake)
include(cmake/portable.cmake)
