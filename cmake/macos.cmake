# Where a Mac has the libraries.

# Homebrew keeps these two out of its prefix, because macOS has older ones.
set(homebrew $ENV{HOMEBREW_PREFIX})
find_program(BREW brew)
if(BREW AND NOT homebrew)
  execute_process(COMMAND ${BREW} --prefix OUTPUT_VARIABLE homebrew OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
if(homebrew)
  list(APPEND CMAKE_PREFIX_PATH ${homebrew}/opt/libarchive ${homebrew}/opt/sqlite ${homebrew})
  # First, because pkg-config may name one version's folder, which an upgrade removes.
  list(APPEND CMAKE_INSTALL_RPATH ${homebrew}/lib)
endif()

# dlopen finds these only along the program's own search path (OS_LIBRARY in src/base/os.h).
pkg_check_modules(LOADED REQUIRED libarchive libmicrohttpd)
list(APPEND CMAKE_INSTALL_RPATH ${LOADED_LIBRARY_DIRS})
list(REMOVE_DUPLICATES CMAKE_INSTALL_RPATH)
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
