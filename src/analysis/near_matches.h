/* What a user may have meant by a class or an id that the heap does not have. */
#pragma once

#include "languages/language.h"

#define NAME_FORMS 3

/* A class's name in full, then without its package, then without its outer class. */
const char *class_name_in_form(const struct interpreter *interpreter, uint32_t type, unsigned form);

/* Appends "; near matches: a, b", or nothing. */
void suggest_classes(const struct interpreter *interpreter, const char *name, struct text *text);

/* The same for text that is written like an id. It says so if there are none. */
void suggest_ids(struct inspector *inspector, const char *id, struct text *text);
