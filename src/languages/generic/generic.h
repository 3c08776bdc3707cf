/* The language of a runtime that has none of its own here. It knows only what a binding reports:
 * roles, kinds of reference, and names. */
#pragma once

#include "languages/language.h"

extern const struct language GENERIC;
extern const struct waste_rules GENERIC_WASTE;

static inline hf_role generic_role(const struct heap *heap, uint32_t node)
{
    return heap->reader->reported_role(heap, heap_type_of(heap, node));
}

/* A collection's entries, as its binding counted them; -1 if it did not. */
int64_t generic_length(struct inspector *inspector, uint32_t node);

struct collection generic_describe_collection(struct interpreter *interpreter, uint32_t node,
                                              bool sample);

void generic_add_site(const struct heap *heap, const struct frame *frame, struct text *text);
void generic_add_label(struct interpreter *interpreter, uint32_t node, struct text *text);
void generic_add_holder(struct interpreter *interpreter, const struct path *path,
                        enum holder_style style, struct text *text);
size_t generic_find_anchor(struct interpreter *interpreter, const struct path *path);
bool generic_path_is_runtimes_own(struct interpreter *interpreter, const struct path *path);
