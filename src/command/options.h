/* A command and its options, from the command line or from a caller of the library. */
#pragma once

#include "views/view.h"

enum action { ACTION_RUN, ACTION_HELP, ACTION_VERSION };
enum output { OUTPUT_TEXT, OUTPUT_JSON, OUTPUT_CSV };

struct command {
    const struct view *const *own_views; /* that a front end adds to VIEWS; or NULL */
    enum action action;
    const struct view *view; /* NULL for the general help */
    struct request request;
    enum output output;
    bool timings;
    unsigned threads;
    uint64_t memory; /* 0 if not given */
};

struct option_spec {
    const char *name;
    const char
        *value; /* what it takes, for the help; NULL for a switch, and in brackets if optional */
    const char *help;
    unsigned only_for; /* view_option bits, or 0 for every view */
    /* False if the value makes no sense. */
    bool (*apply)(struct command *command, const char *value);
};

extern const struct option_spec OPTIONS[]; /* ends with a NULL name */

static inline bool needs_value(const struct option_spec *option)
{
    return option->value && *option->value != '[';
}

static inline bool view_takes(const struct view *view, const struct option_spec *option)
{
    unsigned own = view ? view->options : 0;
    if (view && view->input == INPUT_FILE)
        own |= TAKES_READ_OPTIONS | (view->ignores_heap ? 0 : TAKES_HEAP_OPTIONS);
    return !option->only_for || (own & option->only_for);
}

/* The view's option with the name of `first`, if it has one; otherwise that. */
const struct option_spec *option_for(const struct view *view, const struct option_spec *first);

/* False unless the value names one of Android's heaps. */
bool set_space(struct command *command, const char *value);
