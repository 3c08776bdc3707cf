/* Amounts by stack, as profilers exchange them, and the two formats that they are written in. */
#pragma once

#include "heap/names.h"

#include <stdio.h>

#define MOST_SAMPLE_TYPES 4

struct sample_type {
    const char *name;
    const char *unit;
};

/* Stacks share their outer frames. Names are in the profile's `names`, and are not escaped. */
struct profile_frame {
    uint32_t caller; /* an earlier frame, or NONE */
    uint32_t function;
    uint32_t file;
    uint32_t line;
};

struct profile_sample {
    uint32_t frame;      /* the innermost */
    uint32_t class_name; /* of what was allocated, or 0 */
    uint64_t values[MOST_SAMPLE_TYPES];
};

struct stack_profile {
    const struct sample_type *types;
    size_t type_count;
    size_t main_type; /* which a viewer shows first, and the only one that folded stacks have */
    uint64_t time;    /* in nanoseconds since 1970 */
    uint64_t duration;
    struct names names;
    ARRAY(struct profile_frame) frames;
    ARRAY(struct profile_sample) samples;
};

static inline void stack_profile_free(struct stack_profile *profile)
{
    names_free(&profile->names);
    array_free(&profile->frames);
    array_free(&profile->samples);
}

/* A failure to write is left in the stream. */
typedef bool profile_writer(const struct stack_profile *profile, FILE *out, struct error *error);

/* pprof's profile.proto, in gzip. */
profile_writer write_pprof;

/* A line for each sample: its frames from the outermost, between semicolons, and then its value. */
profile_writer write_folded;

/* Whether a file that begins so, once unpacked, is of that kind. */
bool is_pprof(const uint8_t *head, size_t size);
bool is_folded(const uint8_t *head, size_t size);
