/* CPython's heap, as its binding describes it: the generic language, in Python's words. */
#pragma once

#include "languages/generic/generic.h"

extern const struct language PYTHON;
extern const struct redaction_rules PYTHON_REDACTION;

#define LRU_CACHE_CLASS "functools._lru_cache_wrapper"

bool python_is_a(const struct heap *heap, uint32_t node, const char *class_name);

/* phrases.c */
void python_add_label(struct interpreter *interpreter, uint32_t node, struct text *text);
void python_read_holder(struct interpreter *interpreter, const struct path *path,
                        struct holder *holder);
extern const struct phrase PYTHON_LRU_CACHE;
extern const struct phrase PYTHON_TRACEBACK;

/* causes.c */
extern const struct detector PYTHON_DETECTORS[];
