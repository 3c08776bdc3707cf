/* JavaScript's objects, as V8 describes them in a snapshot. */
#pragma once

#include "languages/holder.h"

extern const struct language JAVASCRIPT;

/* The parts of JAVASCRIPT, by file. */

/* javascript.c */
bool js_is_a(const struct heap *heap, uint32_t node, const char *class_name);
const char *js_name_of(const struct heap *heap, uint32_t node); /* "" for NONE */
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

/* owners.c */
bool js_find_owners(struct interpreter *interpreter, struct error *error);
uint32_t js_script_of(struct inspector *inspector, uint32_t function); /* NONE if it has none */
uint32_t js_script_of_code(struct inspector *inspector, uint32_t code);
uint32_t js_unbound(struct inspector *inspector, uint32_t function); /* behind any bind() */

/* Newer versions of V8 put a node's kind before its name, as in "system / Script / app.js". */
const char *js_own_name(const struct heap *heap, uint32_t node, const char *kind);
const char *js_script_name(const struct heap *heap, uint32_t script);
enum owner js_owner_of_file(const struct interpreter *interpreter, const char *name);
enum owner js_owner_of_function(struct interpreter *interpreter, uint32_t function);
enum owner js_owner_of_context(struct interpreter *interpreter, uint32_t context);

/* weak_maps.c */
bool js_move_weak_map_values(struct interpreter *interpreter, const u32_array *maps,
                             struct error *error);
bool js_add_broken_edges(struct interpreter *interpreter, const bitset *freed, u64_array *edges,
                         struct error *error);

/* declarations.c */
bool js_is_in_identifier(char character);

/* From 1; 0 if it cannot be told. */
uint32_t js_find_declaration(struct interpreter *interpreter, const struct module_scope *scope,
                             const char *name);

/* strings.c */
enum text_extent js_add_text(struct inspector *inspector, uint32_t node, size_t most,
                             struct text *text);
extern const struct text_rules JAVASCRIPT_TEXTS;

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
void js_add_function(struct inspector *inspector, uint32_t function, struct text *text);
uint32_t js_callback_of(struct inspector *inspector, uint32_t timer);

/* The script that has the holder's variable or export; NONE if that is not known. */
uint32_t js_script_of_holder(struct interpreter *interpreter, const struct path *path,
                             const struct holder *holder);
extern const struct phrase JS_EVENT;
extern const struct phrase JS_TIMER;

/* causes/ */
extern const struct detector JS_DETECTORS[];
bool js_excuse(const struct namer *namer, const struct suspect *suspect, bool *excused);
