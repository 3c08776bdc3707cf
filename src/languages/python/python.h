/* CPython's heap, as its binding describes it: the generic language, in Python's words. */
#pragma once

#include "languages/generic/generic.h"

extern const struct language PYTHON;
extern const struct redaction_rules PYTHON_REDACTION;

#define LRU_CACHE_CLASS "functools._lru_cache_wrapper"

bool python_is_a(const struct heap *heap, uint32_t node, const char *class_name);

/* owners.c */
bool python_find_modules(struct namer *namer, struct suspects *suspects);
bool python_describe_elements(struct namer *namer, struct suspect *suspect);
enum owner python_owner_of_file(const char *file);
bool python_find_owners(struct interpreter *interpreter, struct error *error);
bool python_refine_holder(struct namer *namer, const struct path *path, struct holder *holder);

/* Of a module's globals, a class, a function or a frame. */
enum owner python_owner_of(struct interpreter *interpreter, uint32_t scope);

/* phrases.c */
void python_add_label(struct interpreter *interpreter, uint32_t node, struct text *text);
void python_read_holder(struct interpreter *interpreter, const struct path *path,
                        struct holder *holder);
extern const struct phrase PYTHON_CLASS_ATTRIBUTE;
extern const struct phrase PYTHON_LRU_CACHE;
extern const struct phrase PYTHON_CALLBACKS;
extern const struct phrase PYTHON_TRACEBACK;

/* causes.c */
extern const struct detector PYTHON_DETECTORS[];

/* tasks.c */
bool python_find_tasks(struct namer *namer, struct suspects *suspects);
bool python_explain_calls(struct namer *namer, struct suspect *suspect);

/* buffers.c */
bool python_explain_views(struct namer *namer, struct suspect *suspect);
bool python_find_off_heap(struct interpreter *interpreter, const struct strengths *strength,
                          struct off_heap *found, struct error *error);
