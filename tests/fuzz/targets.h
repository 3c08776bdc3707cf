/* What is fuzzed: a target for each parser. One aborts if it finds something wrong. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct input {
    const uint8_t *bytes;
    size_t size;
    bool thorough; /* ask every question of it, and not a few */
};

typedef void fuzz_target(struct input input);

/* Ends the program if there is none. */
fuzz_target *target_named(const char *name);

void fuzz_class_file(struct input input);
void fuzz_core(struct input input);
void fuzz_index(struct input input);
void fuzz_protocol(struct input input);
void fuzz_tools(struct input input);
void fuzz_words(struct input input);

#define REQUIRE(condition) \
    ((condition) ? (void)0 \
                 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))
