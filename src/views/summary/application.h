/* The part of `summary` that says what was taken for the application. */
#pragma once

#include "views/view.h"

bool add_application(struct answer *answer);

/* Adds nothing if the result has no such part. */
void describe_application(const json_t *result, struct text *text);
