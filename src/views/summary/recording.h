/* What `summary` says of a recording, besides any snapshot in it. */
#pragma once

#include "views/view.h"

/* Sets "recording", if the file is one. */
bool add_recording_summary(struct answer *answer);

/* Calls `print_field` with each line's title and value. */
void print_recording_summary(struct page *page, const json_t *recording,
                             void (*print_field)(struct page *, const char *, const char *));
