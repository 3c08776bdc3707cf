/* fuzz --target=NAME [libFuzzer's arguments] */
#include "scratch.h"

#include <string.h>

#define OPTION "--target="

static fuzz_target *target;

// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer's
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    REQUIRE(*argc > 1 && strncmp((*argv)[1], OPTION, strlen(OPTION)) == 0);
    target = target_named((*argv)[1] + strlen(OPTION));
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    scratch_enter();
    target((struct input){bytes, size, false});
    scratch_leave();
    return 0;
}
