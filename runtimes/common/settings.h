/* What `holdfast record` tells a binding: words with spaces between, of which the last is `output=`
 * and takes the rest. A program that it starts finds them in its environment. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SETTINGS_VARIABLE "HOLDFAST_RECORD"
#define SETTINGS_FORMAT "refs=%d allocs=%d full-stacks=%d interval=%llu limit=%llu output=%s"

struct settings {
    bool refs;
    bool allocs;
    bool full_stacks;
    uint64_t interval; /* bytes between samples of allocations */
    uint64_t file_limit;
    const char *output; /* points into the text */
};

bool settings_parse(const char *text, struct settings *settings);
