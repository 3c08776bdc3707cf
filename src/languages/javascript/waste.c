/* The waste that a V8 snapshot can prove. It has no lengths, and no edges to small integers. */
#include "base/unicode.h"
#include "languages/javascript/javascript.h"
#include "languages/waste_rules.h"

#include <string.h>

#define LONGEST_IN_SNAPSHOT 1024 /* UTF-16 units */
#define MOST_STRING_OVERHEAD 32  /* header and padding */
#define DOUBLE_SIZE 8

static const char *why_hidden(const struct heap *heap, enum waste_kind kind)
{
    (void)heap;
    if (kind == WASTE_ARRAYS)
        return "a snapshot lacks the contents of arrays";
    return kind == WASTE_SPARSE ? "a snapshot lacks the lengths of collections" : NULL;
}

/* A heap number is a pointer and a double, so its size tells whether pointers are compressed. */
static uint32_t growth_of_number(const struct heap *heap, uint32_t type)
{
    const uint32_t compressed = 4;
    for (size_t i = 0; i < heap->shapes.count; i++)
        if (heap->shapes.at[i].type == type && heap->shapes.at[i].size == compressed + DOUBLE_SIZE)
            return DOUBLE_SIZE - compressed;
    return 0;
}

static struct waste_class classify(struct interpreter *interpreter, uint32_t type)
{
    const struct heap *heap = interpreter->inspector.heap;
    const char *name = heap_type_name(heap, type);
    if (strcmp(name, "(string)") == 0)
        return (struct waste_class){.trait = TRAIT_STRING};
    if (strcmp(name, "(sliced string)") == 0)
        return (struct waste_class){.trait = TRAIT_SLICE};
    if (strcmp(name, "(number)") == 0)
        return (struct waste_class){.trait = TRAIT_BOX, .growth = growth_of_number(heap, type)};
    if (strcmp(name, "Array") == 0)
        return (struct waste_class){.trait = TRAIT_COLLECTION, .only_stores = true};
    return (struct waste_class){0};
}

struct bareness {
    bool has_map;
    bool has_more;
};

static bool note_field(void *context, const struct field *field)
{
    struct bareness *bareness = context;
    if (field->kind == FIELD_RUNTIME && strcmp(field->name, "map") == 0)
        bareness->has_map = true;
    else if (field->kind != FIELD_INSTANCE || strcmp(field->name, "__proto__") != 0)
        bareness->has_more = true;
    return !bareness->has_more;
}

/* An array has an edge to its storage, whatever is in that, unless it is the shared empty one.
 * The edge to its map shows that the file's writer records such edges at all. */
static struct occupancy measure(struct interpreter *interpreter, uint32_t node,
                                const struct waste_class *class)
{
    (void)class;
    struct bareness bareness = {0};
    inspect_fields(&interpreter->inspector, node, note_field, &bareness);
    return UNMEASURED(bareness.has_map && !bareness.has_more ? FILL_EMPTY : FILL_UNKNOWN);
}

static uint64_t largest_string(const struct text *text)
{
    /* Different lone surrogates all read as this. */
    if (strstr(text_string(text), REPLACEMENT_CHARACTER))
        return 0;
    uint64_t units = 0;
    for (size_t i = 0; i < text->chars.count; i++) {
        uint8_t byte = (uint8_t)text->chars.at[i];
        units += byte >= 0xf0 ? 2 : (byte & 0xc0) != 0x80;
    }
    return units < LONGEST_IN_SNAPSHOT ? MOST_STRING_OVERHEAD + 2 * units : 0;
}

/* A shorter string may be counted as a duplicate. */
static uint32_t whole_of(struct inspector *inspector, uint32_t slice)
{
    uint32_t whole = js_internal(inspector, slice, "parent");
    return whole != NONE && heap_shallow_size(inspector->heap, whole) >
                                MOST_STRING_OVERHEAD + 2 * LONGEST_IN_SNAPSHOT
               ? whole
               : NONE;
}

const struct waste_rules JAVASCRIPT_WASTE = {
    .why_hidden = why_hidden,
    .limits = {[WASTE_EMPTY] =
                   ("only arrays without storage are counted, since a snapshot does not "
                    "show small integers"),
               [WASTE_SLICES] = "at most, since a snapshot does not show how long a slice is"},
    .classify = classify,
    .measure = measure,
    .largest_string = largest_string,
    .whole_of = whole_of,
};
