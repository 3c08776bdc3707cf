/* A view answers one command. It builds its result as a JSON document, and its text and CSV are
 * drawn from that document, so that they agree; only what is too large to hold is streamed. A new
 * command is one file or folder, and one row in command/commands.h. */
#pragma once

#include "render/row_store.h"
#include "render/table.h"
#include "snapshot/recording_input.h"
#include "snapshot/snapshot.h"
#include "views/options.h"

/* The kinds of input. A command that has several works on any one of them. */
enum view_needs {
    NEEDS_HEAP = HOLDS_HEAP,     /* a dump, a recording that holds a snapshot, or a process id */
    NEEDS_EVENTS = HOLDS_EVENTS, /* a recording */
    NEEDS_STACKS = HOLDS_STACKS, /* an allocation timeline */
    NEEDS_PROCESS = 4,           /* a running program, and no file */
};

/* What a command does beyond reading. Dumping a process for it is the asker's doing. */
enum view_does { DOES_WRITE = 1, DOES_ATTACH = 2, DOES_LISTEN = 4 };

/* What the words after a command's name are. */
enum view_operands {
    ONE_FILE,      /* if it reads a file; and then its argument, if it has one */
    SOME_FILES,    /* one or more */
    SEVERAL_FILES, /* two or more */
    A_PROGRAM,
};

struct opened_input;
struct series;

/* What finds the rest of a list while the answer is written. */
struct late_rows {
    struct row_source source;
    void (*release)(struct late_rows *late);
    bool failed; /* as the answer's error says */
};

/* What a view works with. It gets the kinds of input that it needs and the file holds, and NULL for
 * the rest. So one that needs only a heap always has one, and one that needs only events has none.
 */
struct answer {
    const struct request *request;
    struct opened_input *input; /* the front end's, for asking further questions */
    struct work *work;
    const struct input_file *file;
    struct snapshot *snapshot;
    const struct recording_input *recording;
    const struct series *series; /* of a process that was watched; or NULL */
    json_t *result;
    size_t row_count;
    struct row_store *store;  /* NULL if the front end reads the result, which must then be whole */
    struct late_rows *late;   /* a view may leave one here, if there is a store */
    uint64_t memory_failures; /* when it was begun */
    json_t *next_words;       /* optional: a list for the command and argument of `print_next` */
    struct error *error;
    struct error verdict; /* what passed --fail-over; an empty message if nothing did */
    int status;           /* of a program that it ran; or 1 for an answer that is only a part */
    bool took_stdout;     /* for a snapshot, so the result goes to standard error */
    bool follows_lines;   /* it has printed lines of JSON, so the result is one line too */
};

struct view {
    const char *name;
    const char *argument; /* as in a usage line, in brackets if optional; or NULL */
    const char *summary;
    const char *description;
    const char *const *examples; /* pairs of arguments and what they do, then NULL */

    unsigned needs;
    unsigned does;
    enum view_operands operands;

    const struct option_spec *options; /* ends with a NULL name; or NULL */
    const void *defaults;              /* OWN_OPTIONS sets these */
    size_t defaults_size;
    uint64_t default_limit; /* of rows; with 0, it gets no --limit */

    bool has_exact_reals; /* values from the heap, rather than only shares */
    bool reads_values;    /* and so warns if the dump is redacted */
    bool tells_owners;    /* its answer depends on whose code is whose, so it takes --app */
    bool heeds_app;       /* its answer depends on which code is the application's */
    bool has_suspects;    /* by which it can choose among a process's heaps */
    bool keeps_snapshot;  /* of a process, as its -o says */
    bool keeps_answer;    /* in the cache; its own options then have no pointers */
    bool gives_all_rows;  /* as JSON and CSV, unless there is a --limit */

    bool (*build)(struct answer *answer);
    void (*print)(struct page *page, const struct answer *answer);
    const struct table *table;                          /* for CSV */
    bool (*write_csv)(FILE *out, const json_t *result); /* if there is no fixed table */

    /* Whether an earlier file, which is no dump, is of the kind that this request writes. */
    bool (*wrote)(const struct request *request, const struct source *file);

    /* In place of `print`, for a result too large to hold: `build` only checks the request, and
     * this writes the rows as it finds them, and then calls `answer_check`. A failure to write is
     * left in the stream. */
    bool (*stream)(struct answer *answer, FILE *out, bool as_json);
    bool (*streams)(const struct request *request); /* NULL if it always does */
};

static inline bool view_reads_file(const struct view *view)
{
    return view->needs & (NEEDS_HEAP | NEEDS_EVENTS);
}

/* Whether it takes a process id in place of a file. */
static inline bool view_dumps_process(const struct view *view)
{
    return view->needs & NEEDS_HEAP;
}

/* Whether, if its file is a process id, it takes a series of snapshots. */
static inline bool request_watches(const struct request *request)
{
    return request->view->operands == SEVERAL_FILES && !request->earlier_count;
}

static inline bool request_streams(const struct request *request)
{
    return request->view->stream && (!request->view->streams || request->view->streams(request));
}

/* Building a result. Each takes over the new value, which is NULL if it could not be made. */
bool answer_merge(struct answer *answer, json_t *object, json_t *members);
bool answer_set(struct answer *answer, json_t *object, const char *key, json_t *value);
bool answer_add_row(struct answer *answer, json_t *list, json_t *row);

/* Fails if the file has changed or could not be read, memory ran out or the asker gave up. */
bool answer_check(const struct answer *answer);

/* For a view that takes either kind of file: fails unless this one holds that. */
bool answer_require(const struct answer *answer, enum view_needs contents);

/* From now on, the heap and the events give only names from the source. */
bool answer_hide_data(struct answer *answer);

/* Adds an empty list to an object, or an empty row to a list, and returns it; NULL on failure. */
json_t *answer_new_list(struct answer *answer, json_t *object, const char *key);
json_t *answer_new_row(struct answer *answer, json_t *list);

/* A list that can be as long as the heap is large. Adding a row says that those before it are
 * finished, and they may then leave memory. All but its first and last are read by `rows_next`. */
struct long_list {
    json_t *rows; /* NULL if it could not be made */
    uint64_t count;
    size_t first_held; /* in `rows`, after the first row and the stand-ins */
    size_t stored_at;  /* the answer's row_count, when rows last left */
};

struct long_list answer_long_list(struct answer *answer, json_t *object, const char *key);

/* As `answer_add_row` and `answer_new_row`. */
bool long_list_add(struct answer *answer, struct long_list *list, json_t *row);
json_t *long_list_new_row(struct answer *answer, struct long_list *list);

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
bool answer_add_warnings(struct answer *answer);

/* Begins a numbered paragraph, and returns the column of its text. */
size_t print_rank(struct page *page, size_t rank);

/* Says how many rows were `omitted`, if any were. */
void print_omitted(struct page *page, const json_t *result);

/* Ends the text with the command worth running next, on the same file and with the same options. */
void print_next(struct page *page, const struct answer *answer, const char *command,
                const char *argument);
