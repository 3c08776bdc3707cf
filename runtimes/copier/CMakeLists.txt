# The code that is injected into a running Python. It takes none of the build's flags, since a
# sanitizer or a stack protector would call into libraries.

set(copier ${PROJECT_BINARY_DIR}/python/copier.bin)
set(linked ${CMAKE_CURRENT_BINARY_DIR}/copier.elf)
set(sources copier.c ../common/frozen_copy.c)
file(GLOB headers CONFIGURE_DEPENDS *.h ../common/*.h ../python/protocol.h)
add_custom_command(
  OUTPUT ${copier}
  COMMAND ${CMAKE_C_COMPILER} -std=gnu11 -Os -D_GNU_SOURCE -U_FORTIFY_SOURCE -I.. -fPIE -ffreestanding
          -fno-stack-protector -fno-jump-tables -fno-asynchronous-unwind-tables -ffunction-sections
          -nostdlib -static-pie -T copier.ld -Wl,--gc-sections,--entry=0,--build-id=none
          ${sources} -o ${linked}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/python
  COMMAND ${CMAKE_OBJCOPY} -O binary --only-section=.text ${linked} ${copier}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS ${sources} ${headers} copier.ld
  VERBATIM)
add_custom_target(holdfast_copier ALL DEPENDS ${copier})
install(FILES ${copier} DESTINATION ${bindings_folder}/python)

# So that the compiler's warnings and the linters see it.
add_library(holdfast_copier_checked OBJECT copier.c)
target_include_directories(holdfast_copier_checked PRIVATE ..)
