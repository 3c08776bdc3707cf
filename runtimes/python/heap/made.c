/* A block is an object's if the object's size includes it: it is the object itself, one of its
 * parts, or a buffer that it points to and measures. The rest are nobody's, as far as we know. */
#include "python/heap/made.h"

#include "python/allocs/samples.h"

/* zlib's state has the pointers to its tables among so many words. */
#define ZLIB_STATE_WORDS 32

struct matching {
    struct object_scan *scan;
    struct table owners; /* by block; NOBODY until one is found */
};

#define NOBODY 1

static void claim(struct matching *matching, PyObject *owner, const void *block)
{
    if (filter_may_have(samples_filter, block) &&
        table_get(&matching->owners, (uintptr_t)block) == NOBODY)
        table_row_for(&matching->owners, (uintptr_t)block)->value = (uintptr_t)owner;
}

static void claim_buffers(struct matching *matching, PyObject *owner, const void *start,
                          size_t count)
{
    for (void *const *word = start; count--; word++)
        if (filter_may_have(samples_filter, *word) && !marks_of(matching->scan, *word))
            claim(matching, owner, *word);
}

static void claim_own(struct matching *matching, PyObject *owner, PyObject *object)
{
    const struct layout *layout =
        object ? layout_of(&matching->scan->walker.layouts, Py_TYPE(object)) : NULL;
    if (!layout)
        return;
    claim(matching, owner, (char *)object - _PyType_PreHeaderSize(layout->type));
    const struct zlib_object *stream = (struct zlib_object *)object;
    bool is_view =
        layout->contents == HAS_ARRAY && !(((struct numpy_array *)object)->flags & NUMPY_OWNS_DATA);
    if (layout->contents == HAS_COMPRESSOR || layout->contents == HAS_DECOMPRESSOR) {
        claim(matching, owner, stream->state);
        claim_buffers(matching, owner, stream->state, stream->state ? ZLIB_STATE_WORDS : 0);
    } else if (layout->contents == HAS_STRING_IO || layout->contents == HAS_C_DATA ||
               (layout->measure && !layout->type->tp_itemsize && !PyUnicode_Check(object) &&
                !is_view && !PyType_Check(object))) {
        claim_buffers(matching, owner, object, (size_t)layout->type->tp_basicsize / sizeof object);
    }
#if !PYTHON_FROM(13)
    /* A few bytes of bookkeeping come before an instance's values. */
    const char *values = (char *)attributes_of(object).values;
    for (size_t before = sizeof values; values && before <= 4 * sizeof values; before += 8)
        if (before == ((const uint8_t *)values)[-1])
            claim(matching, owner, values - before);
#endif
}

static bool claim_all(void *context, char *address, uint16_t cell)
{
    struct matching *matching = context;
    PyObject *object = object_in_cell(address, cell);
    const struct layout *layout = layout_of(&matching->scan->walker.layouts, Py_TYPE(object));
    if (!layout || cell & IS_PART)
        return layout;
    struct parts parts = parts_of(object, layout);
    PyObject *const own[] = {object, parts.dict, parts.closure, parts.defaults, parts.buffer};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        claim_own(matching, object, own[i]);
    return true;
}

bool report_samples(struct object_scan *scan, hf_sink *sink)
{
    struct matching matching = {.scan = scan};
    struct sample *samples = NULL;
    size_t count = 0;
    bool has_memory = samples_list(&samples, &count);
    for (size_t i = 0; has_memory && i < count; i++) {
        uintptr_t *owner = table_place(&matching.owners, (uintptr_t)samples[i].block);
        if ((has_memory = owner))
            *owner = NOBODY;
    }
    has_memory = has_memory && (!count || cells_visit(&scan->cells, claim_all, &matching));
    for (size_t i = 0; has_memory && i < count; i++) {
        const struct origin *origin = samples[i].origin;
        uintptr_t owner = table_get(&matching.owners, (uintptr_t)samples[i].block);
        bool is_new = !i || origin != samples[i - 1].origin;
        if (origin->depth)
            hf_report_sample(sink, owner == NOBODY ? 0 : owner, samples[i].bytes, origin->frames,
                             is_new ? origin->depth : 0);
    }
    table_free(&matching.owners);
    free(samples);
    return has_memory;
}
