/* For `record`, which answers at once who changed the fields that it watched. */
#pragma once

#include "views/view.h"

/* Sets `watched` as `trace` would for that recording. One that cannot be read sets nothing. */
bool add_watched_from(struct answer *answer, const char *path);

/* Each field's accesses, under its name. */
void print_watched(struct page *page, const json_t *result);
