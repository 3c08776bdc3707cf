/* Single entries of the reference ledger, for histories and for `record --stream`. */
#pragma once

#include "events/ledger.h"
#include "views/recording/recordings.h"

bool describe_line(struct answer *answer, struct opened_recording *opened, json_t *row,
                   const struct ledger_line *line);

/* Sets `id_key` and `class`, each null if unknown. */
bool describe_ledger_object(struct answer *answer, const struct opened_recording *opened,
                            json_t *row, const char *id_key, uint64_t id, hf_name class_name);

/* Whether the stack's innermost frame is the runtime's own native code. */
bool is_runtimes_own(const struct opened_recording *opened, const struct ledger *ledger,
                     const json_t *stack);

const char *misuse_name(const struct misuse *misuse);

/* The time, the change and the count, and then the kind, thread and place. Leaves the line open. */
void print_line(struct page *page, const json_t *row, bool with_object);
