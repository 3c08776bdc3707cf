/* Direct buffers. One from allocateDirect() has a Cleaner, which frees its memory some time after
 * the buffer has died. One that JNI or a library has put around an address has none, and its memory
 * is taken to last as long as the buffer is reachable. */
#include "languages/java/off_heap/sources.h"

const struct off_heap_kind DIRECT_BUFFER_MEMORY = {"direct-buffers", "direct buffers",
                                                   .estimated = false};

static const struct off_heap_kind WRAPPED_MEMORY = {
    "buffers-without-cleaner", "direct buffers that have no Cleaner", .estimated = false};

enum { ADDRESS, CAPACITY, CLEANER, PARENT, DESCRIPTOR, SEGMENT, HEAP_ARRAY, FIELD_COUNT };

static const char *const FIELDS[FIELD_COUNT] = {"address", "capacity", "cleaner", "att",
                                                "fd",      "segment",  "hb"};

bool settle_buffer(struct survey *survey, uint32_t buffer, uint64_t *bytes)
{
    struct field fields[FIELD_COUNT];
    read_fields(survey->inspector, buffer, NONE, FIELD_COUNT, FIELDS, fields);
    *bytes = fields[HEAP_ARRAY].target == NONE ? size_in(&fields[CAPACITY]) : 0;
    return add_extent(
        survey,
        (struct extent){(uint64_t)fields[ADDRESS].value, EXTENT_SETTLED, {NONE, NULL, *bytes}});
}

static bool add_buffer(struct survey *survey, uint32_t buffer)
{
    struct field fields[FIELD_COUNT];
    read_fields(survey->inspector, buffer, NONE, FIELD_COUNT, FIELDS, fields);
    /* A slice has a parent, a mapped file a descriptor, and a view of an arena a segment. Android's
     * allocateDirect() takes an array on the heap. */
    for (size_t i = PARENT; i <= HEAP_ARRAY; i++)
        if (fields[i].target != NONE)
            return true;
    uint32_t cleaner = fields[CLEANER].target;
    struct extent extent = {(uint64_t)fields[ADDRESS].value,
                            EXTENT_ALLOCATION,
                            {buffer, &DIRECT_BUFFER_MEMORY, size_in(&fields[CAPACITY])}};
    /* A Cleaner that has run is linked to itself. */
    if (cleaner != NONE)
        return inspect_reference(survey->inspector, cleaner, "next") == cleaner ||
               add_extent(survey, extent);
    extent.rank = EXTENT_VIEW;
    extent.block.kind = &WRAPPED_MEMORY;
    return strength_of(survey->strength, buffer) != STRONG || !extent.address ||
           add_extent(survey, extent);
}

bool survey_direct_buffers(struct survey *survey)
{
    /* The JVM maps the JDK's own modules, and lends that file to Java with no descriptor. */
    const u32_array *readers = &survey->instances[KEEPER_IMAGE_READER];
    uint64_t mapped = 0;
    for (size_t i = 0; i < readers->count; i++)
        if (!settle_buffer(
                survey, inspect_reference(survey->inspector, readers->at[i], "memoryMap"), &mapped))
            return false;
    const u32_array *buffers = &survey->instances[KEEPER_DIRECT_BUFFER];
    for (size_t i = 0; i < buffers->count; i++)
        if (strength_of(survey->strength, buffers->at[i]) != UNREACHABLE &&
            !add_buffer(survey, buffers->at[i]))
            return false;
    return true;
}
