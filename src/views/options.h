/* How a command declares its options. It has a struct for their values and a table with a row for
 * each. Parsing, the help, the man page, completion and the explorer all work from the table:
 *
 *     struct top_options { uint64_t from; };
 *     DEFINE_OPTIONS(top_options)
 *
 *     static const struct option_spec OPTIONS[] = {
 *         {"from", "N", "the first row to show", AS_NUMBER(struct top_options, from, 0, 1000)},
 *         {0},
 *     };
 *
 * Its `struct view` then has OWN_OPTIONS(OPTIONS, struct top_options, 0), and its code reads
 * `top_options(request)->from`. A row whose type does not fit its member does not compile. */
#pragma once

#include "formats/format.h"
#include "languages/language.h"

#include <assert.h>

enum output_form { FORM_TEXT, FORM_JSON, FORM_CSV };

/* How a running process is to be dumped. */
struct dump_options {
    unsigned method; /* a snapshot_method */
    bool gzip;
    bool no_gc;
    bool force;
    bool no_workers;

    /* For a series of snapshots. Each is 0 if it was not given. */
    uint64_t every;
    uint32_t count;
    uint32_t warm_up; /* one more than the number of rounds */
    const char *between;
};

#define MOST_ARGUMENTS 200

/* A command with its arguments and options, whoever asks. */
struct request {
    const struct view *view;
    void *own;      /* the command's struct of options; NULL if it has none */
    uint64_t given; /* a bit for each option that was given, by its place in `options_of` */

    const char *file;
    char *const *earlier_files; /* for a command that takes several; `file` is the last */
    size_t earlier_count;
    const char *argument; /* or NULL */
    /* Where the view's argument ends in dots, all of them; the first is `argument`. */
    const char *arguments[MOST_ARGUMENTS];
    size_t argument_count;
    char *const *program; /* to be run; ends with NULL */

    struct read_options read;
    struct app_globs app;
    bool no_cache;
    struct dump_options dump;

    uint64_t limit; /* UINT64_MAX for all */
    bool limit_given;
    const char *output; /* or NULL */
    bool overwrite;
    enum output_form form;

    unsigned threads;
    uint64_t memory; /* 0 if not given */
    bool timings;
    bool help;
    bool version;

    /* The front end sets these, and no option does. */
    bool hides_text;              /* the answer is to be passed on, so it gives names but no data */
    const atomic_bool *cancelled; /* optional: another thread may set it to end the work */
};

enum option_type {
    OPTION_FLAG,
    OPTION_FORM, /* a flag that chooses the output_form in `least` */
    OPTION_NUMBER,
    OPTION_SIZE,
    OPTION_DURATION,
    OPTION_CHOICE, /* of the words in `value`, which bars separate; the first is `least` */
    OPTION_TEXT,
    OPTION_PATH,
    OPTION_PARSED,
};

struct option_spec {
    const char *name;
    const char *value; /* what it takes, as the help shows it; NULL for a flag */
    const char *help;

    /* An AS_ macro sets these. */
    enum option_type type;
    bool is_shared; /* its member is of `struct request`, not of the command's own struct */
    size_t offset;
    size_t size;
    uint64_t least;
    uint64_t most;
    bool (*parse)(const char *text, void *member); /* false if the text makes no sense */

    char letter;         /* its short form, or 0 */
    const char *implied; /* the value if none is given with `=`; NULL if one must be given */
    bool is_required;
    /* It is about how the file is opened or the command is run, not about the question, so a front
     * end that takes questions from elsewhere does not offer it. */
    bool is_setting;

    /* An option is refused where it would have no effect. Bars separate the names. */
    const char *with;    /* one of these options must be given too */
    const char *without; /* none of these may be */
};

/* A type name cannot go in parentheses. NOLINTBEGIN(bugprone-macro-parentheses) */
#define OPTION_INTO(kind, owner, member, ...)                             \
    .type = _Generic(((owner *)0)->member, __VA_ARGS__                    \
                     : kind),                                             \
    .is_shared = _Generic((owner *)0, struct request * : 1, default : 0), \
    .offset = offsetof(owner, member), .size = sizeof((owner *)0)->member
#define OPTION_UNSIGNED(kind) \
    uint32_t:                 \
    kind, uint64_t

#define AS_FLAG(owner, member) OPTION_INTO(OPTION_FLAG, owner, member, bool)
#define AS_NUMBER(owner, member, low, high)                                                    \
    OPTION_INTO(OPTION_NUMBER, owner, member, OPTION_UNSIGNED(OPTION_NUMBER)), .least = (low), \
                                                                               .most = (high)
#define AS_SIZE(owner, member, low, high) \
    OPTION_INTO(OPTION_SIZE, owner, member, uint64_t), .least = (low), .most = (high)
#define AS_DURATION(owner, member) OPTION_INTO(OPTION_DURATION, owner, member, uint64_t)
#define AS_CHOICE(owner, member, first) \
    OPTION_INTO(OPTION_CHOICE, owner, member, unsigned), .least = (first)
#define AS_TEXT(owner, member) OPTION_INTO(OPTION_TEXT, owner, member, const char *)
#define AS_PATH(owner, member) OPTION_INTO(OPTION_PATH, owner, member, const char *)
#define AS_PARSED(owner, member, parser) \
    OPTION_INTO(OPTION_PARSED, owner, member, default), .parse = (parser)

/* In a `struct view`. After the struct's type come its defaults, as in an initialiser. */
#define OWN_OPTIONS(table, owner, ...) \
    .options = (table), .defaults = &(const owner){__VA_ARGS__}, .defaults_size = sizeof(owner)

/* Defines a function of the struct's name, which gives a request's values. */
#define DEFINE_OPTIONS(name)                                             \
    static inline const struct name *name(const struct request *request) \
    {                                                                    \
        assert(request->view->defaults_size == sizeof(struct name));     \
        return request->own;                                             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* For the rows that several commands have, each with its own help. A command that has a
 * `default_limit` gets --limit without a row, and one that writes gets --overwrite. */
#define MAX_DEPTH 200
#define AS_DEPTH(owner) AS_NUMBER(owner, depth, 1, MAX_DEPTH)
#define AS_LIMIT AS_NUMBER(struct request, limit, 0, UINT64_MAX)
#define AS_OUTPUT AS_PATH(struct request, output), .letter = 'o'
#define REQUIRED_OUTPUT                                                                     \
    {                                                                                       \
        "output", "FILE", "the file to write; -o for short", AS_OUTPUT, .is_required = true \
    }

/* Finds the text among words that bars separate. */
bool parse_choice(const char *text, const char *choices, unsigned *place);

/* Into a uint64_t: hexadecimal, and not 0. */
bool parse_address(const char *text, void *address);

/* Reads the text as the option's type says, and stores it. False if it makes no sense. A flag's
 * text is "true" or "false". */
bool option_store(const struct option_spec *option, const char *text, struct request *request);

static inline bool needs_value(const struct option_spec *option)
{
    return option->value && !option->implied;
}
