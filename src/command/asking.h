/* The one way to ask, for the command line, the library, the report and the explorer. A front end
 * makes a question, fills in its request from words (parsing.h) or from named parameters, asks it,
 * and writes or keeps the answer. */
#pragma once

#include "command/commands.h"
#include "snapshot/opened_input.h"
#include "views/live/live_input.h"

/* Must not be moved once it is asked. */
struct question {
    struct request request;
    struct answer answer;
    struct taken_input taken;
    bool is_written; /* the front end's promise to read the result only by `write_answer` */
    struct row_store store;
};

/* A question with no command yet. With `like`, it is about that request's file, has its options for
 * opening it, its privacy setting and its way to cancel, and is answered in JSON. */
struct question question_new(const struct request *like);
void question_free(struct question *question);

/* Gives the request its command, and that command's defaults. */
bool request_begin(struct request *request, const struct view *view, struct error *error);

/* The option is one of the command's. `text` is NULL if it was given bare, and must outlive the
 * request. */
bool request_set(struct request *request, const struct option_spec *option, const char *text,
                 struct error *error);

/* Fails if the command takes no more. The text must outlive the request. */
bool request_add_argument(struct request *request, const char *argument, struct error *error);

/* Checks that the request is whole and has nothing that would be ignored, and builds the answer. An
 * input that is still zeroed is opened first, from a dump taken now if the file is a process id;
 * the caller closes it. */
bool ask(struct question *question, struct opened_input *input, struct work *work,
         struct error *error);

/* In the form that was asked for; once, and while the input is open. A failure to write is left in
 * the stream. */
bool write_answer(struct question *question, FILE *out);

struct parameter {
    const char *name; /* an option's, or `arg` for each of the command's arguments */
    const char *value;
};

/* Whether a front end that takes questions from elsewhere may offer it: it only reads the one file
 * that is open, and its answer is a document. */
bool view_only_reads(const struct view *view);

/* Sets the parameters, which end with a NULL name. It refuses an option that names a file or is not
 * about the question. */
bool request_set_parameters(struct request *request, const struct parameter *parameters,
                            struct error *error);
