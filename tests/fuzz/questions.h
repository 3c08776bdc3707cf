/* Putting the program's commands to a file. */
#pragma once

#include "snapshot/opened_input.h"
#include "targets.h"
#include "views/view.h"

/* The input chooses which. `mapping` may be NULL. */
void ask_questions(const char *path, const char *mapping, struct input input);

/* The words end with NULL. Unless they are ours, they are only asked if the command only reads. A
 * refusal must have a message. */
void ask_words(struct opened_input *opened, const struct read_options *read, char **words,
               bool is_ours, FILE *out);

/* The words are separated by bars. OBJECT and CLASS stand for ones that `choice` picks, and FILE
 * for the snapshot's. */
void ask_question(struct opened_input *opened, const struct read_options *read,
                  const char *question, uint64_t choice, FILE *out);
