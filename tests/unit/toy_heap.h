/* A random graph behind the heap interface, as a live heap or as one that numbers its objects. */
#pragma once

#include "support.h"

#include "holdfast/walk.h"
#include "walk/private.h"

#include <string.h>

#define TOY_CLASSES 4 /* the first objects */
#define TOY_DEGREE 3
#define TOY_ROOTS 2

enum toy_style { TOY_LIVE, TOY_LISTED, TOY_NUMBERED, TOY_STYLES };

struct toy {
    uint32_t count;
    uint32_t (*targets)[TOY_DEGREE]; /* `count` and above are ids of no object */
    uint32_t roots[TOY_ROOTS];
    char text[16]; /* overwritten as early as the interface allows */
    int stops;
    hf_heap *heap;
    hf_tags *tags;
};

static inline hf_id toy_id(uint32_t object)
{
    return UINT64_MAX - (hf_id)object * 24;
}

static inline uint32_t toy_object(hf_id id)
{
    return (uint32_t)((UINT64_MAX - id) / 24);
}

static inline uint32_t toy_class(uint32_t object)
{
    return object * 7 % TOY_CLASSES;
}

static inline hf_status toy_roots(void *context, hf_sink *sink)
{
    struct toy *toy = context;
    struct hf_thread thread = {sizeof thread, 77, toy_id(0), strcpy(toy->text, "main")};
    hf_report_thread(sink, &thread);
    for (int32_t i = 0; i < TOY_ROOTS; i++) {
        struct hf_frame frame = HF_FRAME_INIT;
        struct hf_edge edge = HF_EDGE_INIT;
        frame.depth = i;
        frame.location = 10 + i;
        frame.method = strcpy(toy->text, "run");
        edge.kind = i ? HF_ROOT_GLOBAL : HF_ROOT_STACK_LOCAL;
        edge.index = i;
        edge.target = toy_id(toy->roots[i]);
        hf_report_frame(sink, &frame);
        hf_report_edge(sink, &edge);
    }
    return HF_OK;
}

/* It takes no notice of being told to stop. */
static inline hf_status toy_references(void *context, hf_id id, hf_sink *sink)
{
    const struct toy *toy = context;
    for (int i = 0; i < TOY_DEGREE; i++) {
        struct hf_edge edge = HF_EDGE_INIT;
        edge.index = i;
        edge.target = toy_id(toy->targets[toy_object(id)][i]);
        hf_report_coming(sink, toy_object(edge.target));
        hf_report_edge(sink, &edge);
    }
    return HF_OK;
}

static inline hf_status toy_describe(void *context, hf_id id, struct hf_object *object)
{
    struct toy *toy = context;
    if (toy_object(id) >= toy->count)
        return HF_NOT_FOUND;
    object->class_id = toy_id(toy_class(toy_object(id)));
    object->class_name = strcpy(toy->text, "A");
    toy->text[0] = (char)('A' + toy_class(toy_object(id)));
    object->bytes = toy_object(id);
    return HF_OK;
}

static inline hf_status toy_values(void *context, hf_id id, hf_sink *sink)
{
    struct hf_field field = HF_FIELD_INIT;
    field.integer = toy_object(id);
    hf_report_field(sink, &field);
    hf_report_array(sink, HF_LONG, &field.integer, 1);
    hf_report_string(sink, "text", 4, context != NULL);
    return HF_OK;
}

static inline hf_status toy_objects(void *context, hf_sink *sink)
{
    for (uint32_t object = 0; object < ((struct toy *)context)->count; object++)
        hf_report_object(sink, toy_id(object));
    return HF_OK;
}

static inline hf_status toy_stop(void *context)
{
    __atomic_add_fetch(&((struct toy *)context)->stops, 1, __ATOMIC_RELAXED);
    return HF_OK;
}

static inline void toy_resume(void *context)
{
    __atomic_sub_fetch(&((struct toy *)context)->stops, 1, __ATOMIC_RELAXED);
}

static inline int64_t toy_number_of(void *context, hf_id id)
{
    return toy_object(id) < ((struct toy *)context)->count ? (int64_t)toy_object(id) : HF_UNKNOWN;
}

static inline hf_id toy_id_of(void *context, uint64_t number)
{
    (void)context;
    return toy_id((uint32_t)number);
}

static inline struct hf_binding toy_binding(const struct toy *toy, enum toy_style style)
{
    bool numbered = style == TOY_NUMBERED;
    return (struct hf_binding){.size = sizeof(struct hf_binding),
                               .roots = toy_roots,
                               .references = toy_references,
                               .describe = toy_describe,
                               .values = toy_values,
                               .objects = style == TOY_LISTED ? toy_objects : NULL,
                               .stop = toy_stop,
                               .resume = toy_resume,
                               .object_count = numbered ? toy->count : 0,
                               .number_of = numbered ? toy_number_of : NULL,
                               .id_of = numbered ? toy_id_of : NULL};
}

/* How many references lead anywhere varies, from a few long chains to a dense mesh. */
static inline void toy_make(struct toy *toy, enum toy_style style, uint32_t count, uint64_t *seed)
{
    *toy = (struct toy){count, .targets = calloc(count, sizeof *toy->targets)};
    assert_ok(toy->targets);
    uint32_t sparseness = 1 + random_below(seed, 12);
    for (uint32_t object = 0; object < count; object++)
        for (int i = 0; i < TOY_DEGREE; i++)
            toy->targets[object][i] = random_below(seed, i ? count * sparseness + 1 : count);
    for (int i = 0; i < TOY_ROOTS; i++)
        toy->roots[i] = random_below(seed, count);
    struct hf_binding binding = toy_binding(toy, style);
    assert_ok(hf_heap_create(&binding, toy, &toy->heap) == HF_OK &&
              hf_tags_create(toy->heap, NULL, &toy->tags) == HF_OK);
}

static inline void toy_free(struct toy *toy)
{
    assert_int_equal(toy->stops, 0);
    assert_int_equal(hf_close(toy->heap), HF_OK);
    free(toy->targets);
}

static inline hf_tag tag_of(hf_tags *tags, hf_id id)
{
    hf_tag tag = -1;
    assert_int_equal(hf_tag_get(tags, id, &tag), HF_OK);
    return tag;
}
