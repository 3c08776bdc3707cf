/* A view answers one command. It builds its result as a JSON document, and its text and CSV are
 * drawn from that document, so that they agree; only what is too large to hold is streamed. A new
 * command is one file or folder, and one row in view.c. */
#pragma once

#include "common/settings.h"
#include "render/table.h"
#include "snapshot/snapshot.h"

/* A row costs about a kilobyte while a result is built. */
#define MAX_ROWS 2000000
#define MAX_DEPTH 200

enum grouping { BY_CLASS, BY_PACKAGE, BY_LOADER };
enum shown_list { ALL_LISTS, ONLY_ENTRIES, ONLY_FIELDS, ONLY_REFERRERS };
enum ordering { SORT_SHALLOW, SORT_RETAINED, SORT_COUNT, SORT_NAME };
enum measure { MEASURE_ANY, MEASURE_RETAINED, MEASURE_LIVE, MEASURE_ALLOCATED, MEASURE_TIME };

struct request {
    const char *file;
    const char *argument;       /* or NULL */
    char *const *earlier_files; /* for a view that takes several; `file` is the last */
    size_t earlier_count;
    const char *output; /* or NULL */
    struct read_options read;
    bool no_cache;
    uint64_t limit; /* UINT64_MAX for all */
    bool limit_given;
    unsigned depth; /* 0 if not given */
    enum grouping grouping;
    enum ordering ordering;
    bool unreachable;
    bool together;
    uint64_t threshold_bytes; /* at most one of the two thresholds is not 0 */
    double threshold_share;
    uint64_t fail_over; /* UINT64_MAX if not given */
    uint64_t from;
    const char *start;         /* of a walk, or NULL */
    const char *class_pattern; /* or NULL */
    enum shown_list list;
    bool as_json;
    bool as_csv;

    /* For a page. */
    bool strings;
    uint16_t port;

    /* For a snapshot. */
    bool gzip;
    bool no_gc;
    bool force;

    /* For a recording. */
    struct settings settings;
    char *const *program; /* ends with NULL */
    pid_t pid;
    uint64_t duration; /* in nanoseconds */
    bool stream;

    /* For its ledger. */
    uint64_t object;
    bool all;
    bool counts;
    bool unfolded;
    const char *symbols; /* or NULL */

    /* For its trace. */
    bool raw_events;
    const char *method_pattern; /* or NULL */
    const char *thread_pattern; /* or NULL */

    /* For an export. */
    const char *format; /* or NULL */
    enum measure measure;
    const char *name; /* of the snapshot, or NULL */
};

/* The options that only some views take. */
enum view_option {
    TAKES_DEPTH = 1,
    TAKES_CLASS_OPTIONS = 2,
    TAKES_THRESHOLD = 4,
    TAKES_CSV = 8,
    TAKES_GROWTH_OPTIONS = 16,
    TAKES_FROM = 32,
    TAKES_OUTPUT = 64, /* and needs it */
    TAKES_FILES = 128, /* two or more, and no other argument */
    TAKES_WALK_OPTIONS = 256,
    TAKES_SNAPSHOT_OPTIONS = 512, /* and, in place of a file, a process id */
    TAKES_RECORD_OPTIONS = 1024,
    TAKES_LEDGER_OPTIONS = 2048,
    TAKES_READ_OPTIONS = 4096, /* as every view of a file does */
    TAKES_TRACE_OPTIONS = 8192,
    TAKES_EXPORT_OPTIONS = 16384,
    TAKES_ROOTS_OPTIONS = 32768,
    TAKES_TOP_OPTIONS = 1 << 16,
    TAKES_ANY_FILES = 1 << 17, /* one or more, and no other argument */
    TAKES_STRINGS = 1 << 18,
    TAKES_PORT = 1 << 19,
    TAKES_HEAP_OPTIONS = 1 << 20, /* as every view of a file does that heeds its heap */
};

enum view_input { INPUT_FILE, INPUT_NONE, INPUT_PROGRAM };

/* What a view works with. */
struct answer {
    const struct request *request;
    struct snapshot *snapshot; /* not open, unless the view takes a file */
    struct work *work;
    json_t *result;
    size_t row_count;
    uint64_t memory_failures; /* when it was begun */
    struct error *error;
    struct error verdict;         /* what passed --fail-over; an empty message if nothing did */
    int status;                   /* of a program that it ran */
    const atomic_bool *cancelled; /* optional: another thread may set it to end a query */
};

struct view {
    const char *name;
    enum view_input input;
    const char *argument; /* as in a usage line, in brackets if optional; or NULL */
    const char *summary;
    const char *description;
    const char *const *examples; /* pairs of arguments and what they do, then NULL */
    unsigned options;
    uint64_t default_limit;
    bool has_exact_reals; /* values from the heap, rather than only shares */
    bool reads_values;    /* and so warns if the dump is redacted */
    bool heap_optional;   /* it has something to say of a recording with no snapshot */
    bool ignores_heap;    /* it reads only a recording's events */
    bool gives_all_rows;  /* as JSON and CSV, unless there is a --limit */

    bool (*build)(struct answer *answer);
    void (*print)(struct page *page, const struct answer *answer);
    const struct table *table;                          /* for CSV */
    bool (*write_csv)(FILE *out, const json_t *result); /* if there is no fixed table */

    /* In place of `print`, for a result too large to hold: `build` only checks the request, and
     * this writes the rows as it finds them, and then calls `answer_check`. A failure to write is
     * left in the stream. */
    bool (*stream)(struct answer *answer, FILE *out, bool as_json);
    bool (*streams)(const struct request *request); /* NULL if it always does */
};

extern const struct view LEAKS_VIEW;
extern const struct view SUMMARY_VIEW;
extern const struct view CLASSES_VIEW;
extern const struct view TOP_VIEW;
extern const struct view HOLDERS_VIEW;
extern const struct view WHY_VIEW;
extern const struct view SHOW_VIEW;
extern const struct view THREADS_VIEW;
extern const struct view DIFF_VIEW;
extern const struct view SQL_VIEW;
extern const struct view REDACT_VIEW;
extern const struct view WASTE_VIEW;
extern const struct view WALK_VIEW;
extern const struct view PS_VIEW;
extern const struct view SNAPSHOT_VIEW;
extern const struct view RECORD_VIEW;
extern const struct view REFS_VIEW;
extern const struct view ALLOCS_VIEW;
extern const struct view ROOTS_VIEW;
extern const struct view TRACE_VIEW;
extern const struct view EXPORT_VIEW;
extern const struct view *const VIEWS[]; /* ends with NULL */

/* Looks in VIEWS and then in `more`, which may be NULL. */
const struct view *view_named(const char *name, const struct view *const *more);

/* In bytes; 0 if the request has none. */
uint64_t chosen_threshold(const struct request *request, uint64_t heap_bytes);

/* Building a result. Each takes over the new value, which is NULL if it could not be made. */
bool answer_merge(struct answer *answer, json_t *object, json_t *members);
bool answer_set(struct answer *answer, json_t *object, const char *key, json_t *value);
bool answer_add_row(struct answer *answer, json_t *list, json_t *row);

/* Fails if the file has changed or could not be read, or memory ran out, since it was begun. */
bool answer_check(const struct answer *answer);

/* Fails if that many more rows would be too many. */
bool answer_check_rows(const struct answer *answer, size_t coming);

/* Adds an empty list to an object, or an empty row to a list, and returns it; NULL on failure. */
json_t *answer_new_list(struct answer *answer, json_t *object, const char *key);
json_t *answer_new_row(struct answer *answer, json_t *list);

/* Sets a string, unless the text is empty. */
bool answer_set_text(struct answer *answer, json_t *object, const char *key,
                     const struct text *text);

/* Notes that so many rows were left out of one of the holder's lists, or with NULL of its main one,
 * if any were. */
bool answer_omit(struct answer *answer, json_t *holder, const char *list, uint64_t rows);

/* A string of two parts, of which the first may be any bytes, as a path may. */
json_t *json_of_bytes(const char *bytes, const char *suffix);

bool answer_warn(struct answer *answer, const char *format, ...) PRINTF_LIKE(2, 3);

/* Adds what the user should know about this dump to the list of warnings. */
bool answer_add_warnings(struct answer *answer, const struct view *view);

/* Begins a numbered paragraph, and returns the column of its text. */
size_t print_rank(struct page *page, size_t rank);

/* Says how many rows were `omitted`, if any were. */
void print_omitted(struct page *page, const json_t *result);

/* Ends the text with the command worth running next, on the same file and with the same options. */
void print_next(struct page *page, const struct answer *answer, const char *command,
                const char *argument);
