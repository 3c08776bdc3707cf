/* JavaScript's objects, as V8 describes them in a snapshot. */
#pragma once

#include "languages/holder.h"

extern const struct language JAVASCRIPT;

/* The parts of JAVASCRIPT, by file. */

/* javascript.c */
bool js_is_a(const struct heap *heap, uint32_t node, const char *class_name);
bool js_is_arkts(const struct heap *heap);
bool js_is_arkts_collection(const struct heap *heap, const char *class_name);
uint32_t js_internal(struct inspector *inspector, uint32_t node, const char *name);

/* collections.c */
struct collection js_describe_collection(struct interpreter *interpreter, uint32_t node,
                                         bool sample);

/* entries.c */

/* What has the edges to a collection's entries: a table, or the collection itself. */
struct js_store {
    uint32_t node;
    bool from_first_entry; /* a table whose slot 0 is its first key, as ArkTS's are read */
};

struct js_store js_find_store(struct inspector *inspector, uint32_t node);
bool js_list_entries(struct inspector *inspector, uint32_t node, struct entries *entries);

/* strings.c */
enum text_extent js_add_text(struct inspector *inspector, uint32_t node, size_t most,
                             struct text *text);

/* redaction.c and waste.c */
extern const struct redaction_rules JAVASCRIPT_REDACTION;
extern const struct waste_rules JAVASCRIPT_WASTE;

/* phrases.c */
uint32_t js_find_global(struct inspector *inspector, const char *name);
enum root_group js_root_group_of(const struct heap *heap, uint32_t node);
bool js_is_global_object(const struct heap *heap, uint32_t node);
void js_add_label(struct interpreter *interpreter, uint32_t node, struct text *text);
void js_read_holder(struct interpreter *interpreter, const struct path *path,
                    struct holder *holder);
extern const struct phrase JS_EVENT;

/* causes.c */
extern const struct detector JS_DETECTORS[];
