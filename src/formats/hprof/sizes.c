/* Shallow sizes, which HPROF does not record.
 *
 * The JVM's layout comes from the statics of Unsafe, or else is the one that best explains the
 * gaps between addresses. Sizes come from a model of that layout. Where the heap is packed tightly
 * enough for gaps to be trusted, they overrule the model, and subclasses inherit the difference.
 * So does the exact size that a dump of Holdfast's own has. */
#include "formats/hprof/field_layout.h"

#include "base/quantity.h"

/* What hidden fields can add at most, and padding at least. Anything between is a hole, such as a
 * class object that the dump leaves out. */
#define MOST_INJECTED 32
#define LEAST_PADDING 256
#define FEWEST_WITNESSES 3

/* The share of sampled objects that must end exactly where the next one begins. */
#define ADDRESSES_ARE_REAL 0.25
#define HEAP_IS_TIGHT 0.95

/* In order of preference. */
static const struct vm_layout LAYOUTS[] = {
    {.pointer = 8, .header = 12, .reference = 4, .array_header = 16},
    {.pointer = 8, .header = 12, .reference = 8, .array_header = 16},
    {.pointer = 8, .header = 16, .reference = 8, .array_header = 24},
    {.pointer = 8, .header = 16, .reference = 4, .array_header = 24},
    {.pointer = 8, .header = 16, .reference = 8, .array_header = 20},
    {.pointer = 8, .header = 16, .reference = 4, .array_header = 20},
    {.pointer = 8, .header = 8, .reference = 4, .array_header = 12},
    {.pointer = 8, .header = 8, .reference = 8, .array_header = 12},
    {.pointer = 4, .header = 8, .reference = 4, .array_header = 12},
};

struct sizing {
    struct reading *reading;
    struct vm_layout layout;
    double fit; /* the share of the sample that the layout explains */
    ARRAY(struct class_extent) extents;
};

static void sizing_free(struct sizing *sizing)
{
    array_free(&sizing->extents);
}

static unsigned element_size(const struct sizing *sizing, uint32_t type)
{
    return hprof_element_size(sizing->reading, type, sizing->layout.reference);
}

static uint64_t shape_size(const struct sizing *sizing, size_t shape)
{
    const struct reading *reading = sizing->reading;
    const struct vm_layout *layout = &sizing->layout;
    uint32_t type = reading->heap->shapes.at[shape].type;
    uint32_t extent = reading->evidence.at[shape].extent;
    if (reading->heap->types.at[type].kind != TYPE_INSTANCE)
        return hotspot_array_size(layout, element_size(sizing, type), extent);

    uint64_t size = round_up(sizing->extents.at[type].end, layout->alignment);
    if (type == reading->class_type && extent && extent <= reading->class_records.count)
        size += hotspot_static_bytes(reading, layout, extent - 1);
    else if (!reading->plans.at[type].complete)
        size = layout->header + (uint64_t)extent;
    else
        size += hotspot_stack_bytes(layout, extent);
    return round_up(size, layout->alignment);
}

/* A gap is an upper bound on a size. It is taken for the size itself only if objects agree on it,
 * since a lone gap may be a hole. */
static bool gap_overrules(const struct sizing *sizing, uint32_t type, uint64_t modelled)
{
    const struct shape_evidence *evidence = &sizing->reading->evidence.at[type];
    if (sizing->fit < ADDRESSES_ARE_REAL || !evidence->measured || evidence->least_gap == modelled)
        return false;
    if (evidence->least_gap < modelled)
        return evidence->least_gap >= sizing->layout.header;
    uint64_t excess = evidence->least_gap - modelled;
    bool agreed = evidence->at_least_gap >= FEWEST_WITNESSES &&
                  share_of(evidence->at_least_gap, evidence->measured) >= 0.75;
    /* The JVM adds fields only to the JDK's classes; anyone else's can only be padded. */
    bool plausible = (sizing->reading->state->classes.at[type].boot && excess <= MOST_INJECTED) ||
                     excess >= LEAST_PADDING;
    return agreed && plausible && sizing->fit >= HEAP_IS_TIGHT;
}

static void size_classes(struct sizing *sizing)
{
    const struct reading *reading = sizing->reading;
    for (size_t i = 0; i < reading->types_by_depth.count; i++) {
        uint32_t type = reading->types_by_depth.at[i];
        uint32_t super = reading->heap->types.at[type].super;
        struct class_extent *extent = &sizing->extents.at[type];
        *extent = hotspot_class_extent(reading, &sizing->layout, type,
                                       super == NONE ? NULL : &sizing->extents.at[super]);
        uint64_t modelled = shape_size(sizing, type);
        uint64_t exact = reading->state->classes.at[type].exact_size;
        if (reading->heap->types.at[type].kind != TYPE_INSTANCE ||
            !reading->plans.at[type].complete || !(exact || gap_overrules(sizing, type, modelled)))
            continue;
        uint64_t difference =
            (exact ? exact : reading->evidence.at[type].least_gap) - modelled; /* may wrap */
        extent->end += difference;
        extent->last_field_end = MIN(extent->last_field_end + difference, extent->end);
    }
}

static double measure_fit(struct sizing *sizing)
{
    const struct reading *reading = sizing->reading;
    uint64_t measured = 0;
    uint64_t explained = 0;
    size_classes(sizing);
    for (size_t shape = 0; shape < reading->evidence.count; shape++) {
        const struct shape_evidence *evidence = &reading->evidence.at[shape];
        /* Class objects were in a space of their own before JDK 8. */
        if (reading->heap->shapes.at[shape].type == reading->class_type)
            continue;
        measured += evidence->measured;
        if (evidence->measured && evidence->least_gap == shape_size(sizing, shape))
            explained += evidence->at_least_gap;
    }
    return share_of(explained, measured);
}

static bool matches_hints(const struct reading *reading, const struct vm_layout *layout)
{
    return layout->reference == reading->hints.reference_size &&
           layout->array_header == reading->hints.int_array_base;
}

/* Returns where the choice came from. */
static const char *choose_layout(struct sizing *sizing)
{
    const struct reading *reading = sizing->reading;
    /* The old hprof agent writes 4-byte ids on any JVM, so ids only suggest a word size. */
    struct vm_layout best = LAYOUTS[reading->state->id_size == 8 ? 0 : COUNT_OF(LAYOUTS) - 1];
    bool hinted = false;
    for (size_t i = 0; i < COUNT_OF(LAYOUTS); i++)
        if (matches_hints(reading, &LAYOUTS[i]) &&
            (!hinted || LAYOUTS[i].pointer == reading->state->id_size)) {
            best = LAYOUTS[i];
            hinted = true;
        }
    best.era = hotspot_era(reading);
    best.alignment = 8;

    /* In a dump that was rewritten or made up, evenly spaced ids are no evidence of anything. */
    bool measurable = reading->id_bits % 8 == 0 &&
                      heap_type_named(reading->heap, "java.lang.ThreadGroup") != NONE;
    double best_fit = 0;
    uint64_t lowest_bit = reading->id_bits & -reading->id_bits;
    for (size_t i = 0; measurable && i < COUNT_OF(LAYOUTS); i++) {
        if (LAYOUTS[i].pointer != best.pointer || (hinted && !matches_hints(reading, &LAYOUTS[i])))
            continue;
        sizing->layout = LAYOUTS[i];
        sizing->layout.era = best.era;
        sizing->layout.alignment = (uint32_t)MIN(MAX(lowest_bit, 8), 256);
        double fit = measure_fit(sizing);
        if (fit > best_fit && fit >= ADDRESSES_ARE_REAL) {
            best = sizing->layout;
            best_fit = fit;
        }
    }
    sizing->layout = best;
    sizing->fit = best_fit;
    if (hinted)
        return "stated in the dump";
    return best_fit > 0 ? "inferred from addresses" : "assumed";
}

/* HotSpot drops the tail of an array that would not fit a record, and does not say so. */
static bool restore_shortened_array(struct sizing *sizing, size_t shape, struct error *error)
{
    struct reading *reading = sizing->reading;
    struct shape *array = &reading->heap->shapes.at[shape];
    const struct shape_evidence *evidence = &reading->evidence.at[shape];
    enum type_kind kind = reading->heap->types.at[array->type].kind;
    unsigned id_size = reading->state->id_size;
    bool of_objects = kind == TYPE_OBJECT_ARRAY;
    uint64_t record_header =
        object_head_size(of_objects ? TAG_OBJECT_ARRAY : TAG_PRIMITIVE_ARRAY, id_size);
    uint64_t written = of_objects ? id_size : element_size(sizing, array->type);
    if (kind == TYPE_INSTANCE || evidence->extent != (UINT32_MAX - record_header) / written)
        return true;

    bool measured = evidence->measured && evidence->least_gap > array->size;
    if (measured)
        array->size = evidence->least_gap;
    return heap_warn(reading->heap, error, "the JVM shortened a %s to fit it in the dump; %s%s",
                     heap_type_name(reading->heap, array->type),
                     measured ? "its size is estimated from the next object's address"
                              : "it is larger than shown",
                     of_objects ? ", and what only its tail held counts as garbage" : "");
}

static bool describe_layout(const struct sizing *sizing, const char *origin, struct error *error)
{
    struct heap *heap = sizing->reading->heap;
    const struct vm_layout *layout = &sizing->layout;
    heap->totals.arrays = (struct array_layout){
        layout->reference, (uint32_t)round_up(layout->array_header, layout->reference),
        layout->alignment};
    return heap_printf_name(heap, &heap->totals.layout, error,
                            "%u-byte headers, %u-byte references, aligned to %u (%s)",
                            layout->header, layout->reference, layout->alignment, origin) &&
           heap_add_fact(heap, "header_size", NULL, layout->header, error) &&
           heap_add_fact(heap, "reference_size", NULL, layout->reference, error) &&
           heap_add_fact(heap, "alignment", NULL, layout->alignment, error);
}

bool hprof_find_sizes(struct reading *reading, struct error *error)
{
    struct heap *heap = reading->heap;
    SCOPED(sizing_free) struct sizing sizing = {.reading = reading};
    progress_begin(&reading->work->progress, "finding sizes", 0);
    if (!array_resize(&sizing.extents, heap->types.count, error))
        return false;
    const char *origin = choose_layout(&sizing);
    size_classes(&sizing);
    for (size_t shape = 0; shape < heap->shapes.count; shape++) {
        heap->shapes.at[shape].size = shape_size(&sizing, shape);
        if (!restore_shortened_array(&sizing, shape, error))
            return false;
    }
    return describe_layout(&sizing, origin, error);
}
