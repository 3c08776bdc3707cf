file(GLOB rewriter_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/runtimes/jvm/bytecode/*.c)
add_library(fuzz_targets OBJECT class_file.c core.c index.c questions.c requests.c scratch.c
                                targets.c ${rewriter_sources})
target_compile_definitions(fuzz_targets PRIVATE HOLDFAST_STORED="${PROJECT_SOURCE_DIR}/tests/e2e/stored"
                           HOLDFAST_SUBJECTS="${CMAKE_CURRENT_SOURCE_DIR}/subjects")
target_link_libraries(fuzz_targets PUBLIC holdfast_web)

add_executable(replay replay.c)
target_link_libraries(replay PRIVATE fuzz_targets)

if(HOLDFAST_SANITIZE MATCHES fuzzer-no-link)
  add_executable(fuzz libfuzzer.c)
  target_link_libraries(fuzz PRIVATE fuzz_targets -fsanitize=fuzzer)
endif()
