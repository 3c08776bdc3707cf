/* How the runtime was started, for `summary`. */
#pragma once

#include "views/view.h"

/* Sets `settings`, if the heap tells any. */
bool add_settings(struct answer *answer);

void print_settings(struct page *page, const json_t *result,
                    void (*print_field)(struct page *page, const char *title, const char *value));
