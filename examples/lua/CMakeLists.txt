# A project of its own, which finds an installed Holdfast. See docs/library.md.
cmake_minimum_required(VERSION 3.16)
project(lua-holdfast LANGUAGES C)

find_package(holdfast REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LUA REQUIRED IMPORTED_TARGET lua5.4)

add_executable(lua-holdfast binding.c blocks.c hooks.c main.c)
target_compile_definitions(lua-holdfast PRIVATE _GNU_SOURCE)
target_link_libraries(lua-holdfast PRIVATE holdfast::probe PkgConfig::LUA)
