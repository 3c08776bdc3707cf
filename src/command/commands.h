/* The table of commands, in the order of the help. A row names a `const struct view` in src/views.
 */
#pragma once

#include "views/view.h"

#define DUMP_COMMANDS(ROW) \
    ROW(LEAKS_VIEW)        \
    ROW(SUMMARY_VIEW)      \
    ROW(CLASSES_VIEW)      \
    ROW(TOP_VIEW)          \
    ROW(HOLDERS_VIEW)      \
    ROW(WHY_VIEW)          \
    ROW(SHOW_VIEW)         \
    ROW(FIND_VIEW)         \
    ROW(FREES_VIEW)        \
    ROW(LOADERS_VIEW)      \
    ROW(THREADS_VIEW)      \
    ROW(DIFF_VIEW)         \
    ROW(WASTE_VIEW)        \
    ROW(SQL_VIEW)          \
    ROW(WALK_VIEW)         \
    ROW(REDACT_VIEW)

#if HOLDFAST_LIVE
#define LIVE_COMMANDS(ROW) \
    ROW(PS_VIEW)           \
    ROW(SNAPSHOT_VIEW)     \
    ROW(RECORD_VIEW)
#else
#define LIVE_COMMANDS(ROW)
#endif

#define RECORDING_COMMANDS(ROW) \
    ROW(REFS_VIEW)              \
    ROW(ALLOCS_VIEW)            \
    ROW(ROOTS_VIEW)             \
    ROW(TRACE_VIEW)

#define COMMANDS(ROW) DUMP_COMMANDS(ROW) LIVE_COMMANDS(ROW) RECORDING_COMMANDS(ROW) ROW(EXPORT_VIEW)

#define DECLARE_VIEW(name) extern const struct view name;
#define LIST_VIEW(name) &(name),

COMMANDS(DECLARE_VIEW)

/* Those that the library has. Every list of views ends with NULL. */
extern const struct view *const VIEWS[];

/* NULL if there is none. */
const struct view *view_named(const struct view *const *views, const char *name);

#define SPACE_NAMES "app|zygote|image|all" /* in the order of `enum space` */
#define MOST_OPTIONS 64

struct option_list {
    const struct option_spec *at[MOST_OPTIONS + 1]; /* ends with NULL */
    size_t own_count; /* of those at the start that the command's own table has */
};

/* A command's own options, and then those that come with what it needs and does. With no view,
 * those that every command has. */
struct option_list options_of(const struct view *view);

/* NULL if there is none. A name must be whole, or a new option would break an old script. */
const struct option_spec *option_named(const struct view *view, const char *name, size_t length);

/* What the help and the man page both say. */
#define PURPOSE "finds what holds the memory in a heap dump, a recording or a running program"

/* What follows the command's name: `FILE OBJECT [OPTIONS]`. */
void add_usage(struct text *text, const struct view *view);

/* `--limit N`, `--roots[=N]` */
void add_option_usage(struct text *text, const struct option_spec *option);
void add_option_help(struct text *text, const struct view *view, const struct option_spec *option);
