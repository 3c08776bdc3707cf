/* Ruby, as ObjectSpace.dump_all shows it. The dump names classes and, from Ruby 3.2, instance
 * variables. It names no constant, global or local, so a holder says where such a variable is and
 * what it holds. */
#pragma once

#include "languages/generic/generic.h"

extern const struct language RUBY;
extern const struct link_phrases RUBY_LINKS;

/* Whether the type is that class, or a subclass of it. */
bool ruby_type_is(const struct heap *heap, uint32_t type, const char *class_name);

/* `node` may be any node, or NONE. */
static inline bool ruby_is_a(const struct heap *heap, uint32_t node, const char *class_name)
{
    return heap_is_object(heap, node) && ruby_type_is(heap, heap_type_of(heap, node), class_name);
}

void ruby_add_label(struct interpreter *interpreter, uint32_t node, struct text *text);
void ruby_read_holder(struct interpreter *interpreter, const struct path *path,
                      struct holder *holder);

struct collection ruby_describe_collection(struct interpreter *interpreter, uint32_t node,
                                           bool sample);
bool ruby_list_entries(struct inspector *inspector, uint32_t node, struct entries *entries);
