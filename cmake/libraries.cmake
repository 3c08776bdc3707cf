# The two public libraries, and what lets other builds find them wherever the prefix is moved.

include(CMakePackageConfigHelpers)

function(holdfast_shared_library target name)
  add_library(${target} SHARED ${ARGN})
  set(exports ${PROJECT_SOURCE_DIR}/cmake/${name}.map)
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports}
                      LINKER:-Bsymbolic-functions)
  if(NOT HOLDFAST_SANITIZE)
    target_link_options(${target} PRIVATE LINKER:--no-undefined)
  endif()
  target_include_directories(${target} INTERFACE ${public_headers})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} LINK_DEPENDS ${exports}
                        VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endfunction()

set(public_headers $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                   $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

add_library(holdfast_probe_objects OBJECT ${probe_sources})
target_include_directories(holdfast_probe_objects PRIVATE src include)

add_library(holdfast_probe_static STATIC $<TARGET_OBJECTS:holdfast_probe_objects>)
target_include_directories(holdfast_probe_static INTERFACE ${public_headers})
target_link_libraries(holdfast_probe_static INTERFACE -pthread)
set_target_properties(holdfast_probe_static PROPERTIES OUTPUT_NAME holdfast-probe
                      EXPORT_NAME probe_static)

holdfast_shared_library(holdfast_probe holdfast-probe $<TARGET_OBJECTS:holdfast_probe_objects>)
target_link_libraries(holdfast_probe PRIVATE Threads::Threads)
set_target_properties(holdfast_probe PROPERTIES EXPORT_NAME probe)

holdfast_shared_library(holdfast_shared holdfast $<TARGET_OBJECTS:holdfast_core_objects>)
target_link_libraries(holdfast_shared PUBLIC holdfast_probe
                      PRIVATE PkgConfig::LIBRARIES Threads::Threads)
# jansson keeps a pointer to its allocator, so it is never unloaded.
target_link_options(holdfast_shared PRIVATE LINKER:-z,nodelete)
set_target_properties(holdfast_shared PROPERTIES EXPORT_NAME holdfast INSTALL_RPATH $ORIGIN)

install(DIRECTORY include/holdfast TYPE INCLUDE)
install(TARGETS holdfast_shared holdfast_probe holdfast_probe_static EXPORT holdfast)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/holdfast)
install(EXPORT holdfast NAMESPACE holdfast:: FILE holdfast-config.cmake
        DESTINATION ${package_folder})
write_basic_package_version_file(holdfast-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/holdfast-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH headers_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(name holdfast holdfast-probe)
  configure_file(cmake/${name}.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
