# The Debian package of `make package`.

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Holdfast project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "memory debugger for the JVM, Android, Node, Python and OCaml")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Tells you what holds the memory in a heap dump or a running program,\ndown to the field, thread, frame and variable.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
file(WRITE ${PROJECT_BINARY_DIR}/triggers "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/triggers)
# These are loaded only when they are needed, so dpkg-shlibdeps cannot see them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libmicrohttpd12, libarchive13")
include(CPack)
