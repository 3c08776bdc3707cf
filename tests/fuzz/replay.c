/* replay TARGET FILE... runs a target on each file, with any compiler and every question. */
#include "scratch.h"

int main(int argc, char **argv)
{
    REQUIRE(argc > 2);
    fuzz_target *target = target_named(argv[1]);
    for (int i = 2; i < argc; i++) {
        struct input input = read_whole_file(argv[i]);
        fprintf(stderr, "%s\n", argv[i]);
        scratch_enter();
        target(input);
        scratch_leave();
        free((void *)input.bytes);
    }
    printf("%d passed\n", argc - 2);
    return 0;
}
