/* What `holdfast record` tells a binding: words with spaces between, of which the last is `output=`
 * and takes the rest. A program that it starts finds them in its environment. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SETTINGS_VARIABLE "HOLDFAST_RECORD"
#define SETTINGS_FORMAT                                                                        \
    "refs=%d allocs=%d full-stacks=%d interval=%llu limit=%llu bounded=%d events=%u reads=%d " \
    "roots=%u trace=%s watch=%s type=%s output=%s"

/* Of a list of names, which has commas between them and neither spaces nor `=` in them. */
#define LONGEST_LIST 1024

/* What is reported of a traced method. */
enum traced {
    TRACE_LINES = 0x1,
    TRACE_BRANCHES = 0x2,
    TRACE_INVOKES = 0x4,
    TRACE_FIELDS = 0x8,
    TRACE_EXCEPTIONS = 0x10,
    TRACE_CALLS = 0x20, /* always */
};

struct settings {
    bool refs;
    bool allocs;
    bool full_stacks;
    bool bounded;
    bool reads;        /* of the watched fields too */
    uint32_t events;   /* beyond calls */
    uint32_t roots;    /* how many collections to keep; 0 for none */
    uint64_t interval; /* bytes between samples of allocations */
    uint64_t file_limit;
    char trace[LONGEST_LIST + 1]; /* patterns of methods */
    char watch[LONGEST_LIST + 1]; /* fields */
    char type[LONGEST_LIST + 1];  /* whose instances the ledger follows */
    const char *output;           /* points into the text */
};

static inline bool settings_trace(const struct settings *settings)
{
    return *settings->trace || *settings->watch;
}

/* Whether anything but the flight recorder is wanted. */
static inline bool settings_want_events(const struct settings *settings)
{
    return settings->refs || settings->allocs || settings_trace(settings);
}

bool settings_parse(const char *text, struct settings *settings);
