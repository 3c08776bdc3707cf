# The docs; and the man page, the reference and completions, which a program writes from the command table.

install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

# Such a program could not run here, or not reliably.
if(HOLDFAST_SANITIZE OR (CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR))
  return()
endif()

add_executable(holdfast-manual ${manual_sources})
target_link_libraries(holdfast-manual PRIVATE holdfast_web)
add_custom_command(
  OUTPUT holdfast.1 holdfast.bash _holdfast
  COMMAND holdfast-manual man holdfast.1
  COMMAND holdfast-manual bash holdfast.bash
  COMMAND holdfast-manual zsh _holdfast
  DEPENDS holdfast-manual)
add_custom_target(manual ALL DEPENDS holdfast.1 holdfast.bash _holdfast)
add_custom_target(reference COMMAND holdfast-manual reference ${PROJECT_SOURCE_DIR}/docs/commands.md)

set(HOLDFAST_ZSH_FOLDER ${CMAKE_INSTALL_DATADIR}/zsh/site-functions CACHE STRING
    "Where zsh looks for completions, under the prefix")
install(FILES ${PROJECT_BINARY_DIR}/holdfast.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/holdfast.bash RENAME holdfast
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${PROJECT_BINARY_DIR}/_holdfast DESTINATION ${HOLDFAST_ZSH_FOLDER})
