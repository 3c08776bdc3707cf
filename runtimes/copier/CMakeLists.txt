# The code that is injected into a running Python or Node. It takes none of the build's flags, since
# a sanitizer or a stack protector would call into libraries.

file(GLOB headers CONFIGURE_DEPENDS *.h ../common/*.h ../python/protocol.h ../node/*.h)

function(add_injected_page folder name)
  set(page ${PROJECT_BINARY_DIR}/${folder}/${name}.bin)
  set(linked ${CMAKE_CURRENT_BINARY_DIR}/${name}.elf)
  add_custom_command(
    OUTPUT ${page}
    COMMAND ${CMAKE_C_COMPILER} -std=gnu11 -Os -D_GNU_SOURCE -U_FORTIFY_SOURCE -I.. -fPIE -ffreestanding
            -fno-stack-protector -fno-jump-tables -fno-asynchronous-unwind-tables -ffunction-sections
            -nostdlib -static-pie -T copier.ld -Wl,--gc-sections,--entry=0,--build-id=none
            thread.c ${ARGN} -o ${linked}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/${folder}
    COMMAND ${CMAKE_OBJCOPY} -O binary --only-section=.text ${linked} ${page}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS thread.c ${ARGN} ${headers} copier.ld
    VERBATIM)
  add_custom_target(holdfast_${name} ALL DEPENDS ${page})
  add_dependencies(bindings holdfast_${name})
  install(FILES ${page} DESTINATION ${bindings_folder}/${folder})
endfunction()

add_injected_page(python copier copier.c ../common/frozen_copy.c)
add_injected_page(node loader ../node/loader.c)

# So that the compiler's warnings and the linters see it.
add_library(holdfast_copier_checked OBJECT thread.c copier.c ../node/loader.c)
target_include_directories(holdfast_copier_checked PRIVATE ..)
