/* The language of a runtime that has none of its own here. It knows only what a binding reports:
 * roles, kinds of reference, and names. */
#pragma once

#include "languages/holder.h"
#include "languages/waste_rules.h"

extern const struct language GENERIC;
extern const struct waste_rules GENERIC_WASTE;

static inline hf_role generic_role(const struct heap *heap, uint32_t node)
{
    return heap->reader->reported_role(heap, heap_type_of(heap, node));
}

/* The next five use no roles, so they serve any format that has lengths and strings of its own. */

/* A collection's entries, as the dump counts them; -1 if it does not. */
int64_t generic_length(struct inspector *inspector, uint32_t node);

/* Of a collection whose entries are its own fields. They are counted if `length` is -1. */
struct collection generic_sample_entries(struct inspector *inspector, uint32_t node, int64_t length,
                                         bool is_map, bool sample);
enum text_extent generic_add_stored_text(struct inspector *inspector, uint32_t node, size_t most,
                                         struct text *text);

struct occupancy generic_measure(struct interpreter *interpreter, uint32_t node,
                                 const struct waste_class *class);
uint64_t generic_largest_string(const struct text *text);

struct collection generic_describe_collection(struct interpreter *interpreter, uint32_t node,
                                              bool sample);

void generic_add_site(const struct heap *heap, const struct frame *frame, struct text *text);
void generic_add_label(struct interpreter *interpreter, uint32_t node, struct text *text);
void generic_read_holder(struct interpreter *interpreter, const struct path *path,
                         struct holder *holder);
extern const struct link_phrases GENERIC_LINKS;

/* The last step through a variable that the program has named, or else the first. */
size_t generic_find_anchor(const struct interpreter *interpreter, const struct path *path);

/* ` (file:line)`, without an absolute path's folders. Either may be unknown. */
void generic_add_origin(const char *file, int64_t line, struct text *text);

enum role generic_role_of(const struct heap *heap, uint32_t type);
enum text_extent generic_add_text(struct inspector *inspector, uint32_t node, size_t most,
                                  struct text *text);
bool generic_list_entries(struct inspector *inspector, uint32_t node, struct entries *entries);
bool generic_unbox(struct inspector *inspector, uint32_t node, struct field *inner);
struct thread_facts generic_describe_thread(const struct heap *heap, uint32_t thread);
struct thread_status generic_read_thread(struct inspector *inspector, uint32_t index,
                                         struct text *name);
uint32_t generic_find_global(struct inspector *inspector, const char *name);

/* redaction.c */
extern const struct redaction_rules GENERIC_REDACTION;
extern const char *const GENERIC_REMAINS[];
bool generic_is_redacted(struct inspector *inspector);

/* What a language that is described by a binding need not say for itself. */
#define GENERIC_MEMBERS                                                                       \
    .is_for_bindings = true, .waste = &GENERIC_WASTE, .role_of = generic_role_of,             \
    .links = &GENERIC_LINKS, .add_text = generic_add_text,                                    \
    .describe_collection = generic_describe_collection, .list_entries = generic_list_entries, \
    .unbox = generic_unbox, .describe_thread = generic_describe_thread,                       \
    .read_thread = generic_read_thread, .add_site = generic_add_site
