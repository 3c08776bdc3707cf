/* A snapshot behind the heap interface of walk.h. Its objects' numbers are their nodes.
 *
 * It reads through inspectors of its own, so views may use the snapshot at the same time. */
#pragma once

#include "holdfast/walk.h"
#include "snapshot/id_index.h"
#include "snapshot/links.h"
#include "snapshot/snapshot.h"

struct identified {
    hf_id id;
    uint32_t node;
};

/* What is true of all objects of a shape, gathered when first wanted. */
struct likeness {
    const char *class_name; /* NULL until then */
    hf_id class_id;
    int64_t bytes;
    uint32_t class_node; /* NONE if no reference to it is to be added */
    hf_role role;
};

struct walkable {
    const struct snapshot *snapshot;
    const struct heap *heap;
    struct links links;
    struct id_index ids;
    struct inspector inspector; /* for values and threads */
    struct map type_of_class;   /* by node */
    bitset rooted_threads;
    const char *root_kinds[ROOT_CATEGORY_COUNT]; /* the format's name for each */
    bool any_suspended;
    ARRAY(struct likeness) likenesses; /* by shape */
    ARRAY(struct hf_edge) edges;       /* by label, as far as they have been wanted */
    u8_array elements;
    struct text text;

    /* A walk asks about the ids that it was just given, so these spare nearly every look-up. */
    struct identified visited;
    struct identified reported;
    uintptr_t prefetched; /* the address of the first link whose target was not */
};

/* `walkable` starts zeroed, and must be freed even after a failure. */
bool walkable_init(struct walkable *walkable, const struct snapshot *snapshot, unsigned threads,
                   struct error *error);
void walkable_free(struct walkable *walkable);

/* Its context is the walkable. It has no `release`, and an `object_count` of 0 for NULL. */
struct hf_binding walkable_binding(const struct walkable *walkable);

/* Fails with what made a call on the binding fail, if anything did. */
bool walkable_check(const struct walkable *walkable, struct error *error);

/* ---- For the files of the binding ---- */

hf_status walkable_status(const struct walkable *walkable);

/* NONE if no object has the id. */
HOT_INLINE uint32_t walkable_node(struct walkable *walkable, hf_id id)
{
    if (LIKELY(id == walkable->reported.id))
        return walkable->reported.node;
    return id == walkable->visited.id ? walkable->visited.node : id_index_find(&walkable->ids, id);
}

/* 0 for NONE, and on failure. */
HOT_INLINE hf_id walkable_id(struct walkable *walkable, uint32_t node)
{
    const struct linked_object *object = node == NONE ? NULL : links_object(&walkable->links, node);
    return object ? object->id : 0;
}

/* Sets the edge's target and reports it. Returns whether more is wanted. */
HOT_INLINE bool walkable_report(struct walkable *walkable, hf_sink *sink, struct hf_edge *edge,
                                uint32_t target)
{
    edge->target = walkable_id(walkable, target);
    walkable->reported = (struct identified){edge->target, target};
    return hf_report_edge(sink, edge);
}

/* NULL for the empty name. */
static inline const char *known_text(const char *text)
{
    return *text ? text : NULL;
}

/* All but the target. */
struct hf_edge walkable_edge(struct walkable *walkable, const struct field *field);
struct hf_edge walkable_root_edge(enum root_category category, const char *kind);
/* As hf_kind_name, but what native code holds is called what the dump's format calls it. */
const char *walkable_kind_name(const struct walkable *walkable, hf_kind kind);

bool walkable_find_rooted_threads(struct walkable *walkable, struct error *error);
hf_status walkable_roots(void *context, hf_sink *sink);
hf_status walkable_values(void *context, hf_id object, hf_sink *sink);

/* Reports the stack of `node`, if it is a thread but no root, such as a suspended coroutine. */
bool walkable_report_suspended(struct walkable *walkable, hf_sink *sink, uint32_t node);
