/* CPython's heap, as its binding describes it: the generic language, in Python's words. */
#pragma once

#include "languages/generic/generic.h"

extern const struct language PYTHON;

#define LRU_CACHE_CLASS "functools._lru_cache_wrapper"

bool python_is_a(const struct heap *heap, uint32_t node, const char *class_name);

/* The step to the `lru_cache` that a path ends in; NULL if it ends in none. */
const struct step *python_lru_cache_on(struct interpreter *interpreter, const struct path *path);

void python_add_label(struct interpreter *interpreter, uint32_t node, struct text *text);
void python_add_holder(struct interpreter *interpreter, const struct path *path,
                       enum holder_style style, struct text *text);
