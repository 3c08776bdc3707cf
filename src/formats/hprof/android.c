/* Sizes in Android's dumps, from Dalvik and from ART. Their class records give the real instance
 * size, but both write objects that they make up, whose bytes lie inside some real object. */
#include "formats/hprof/reading.h"

#define ALIGNMENT 8
#define REFERENCE_SIZE 4
#define DALVIK_ARRAY_HEADER 16
#define ART_ARRAY_HEADER 12
#define ART_STRING_HEADER 16

static uint64_t member_bytes(const struct reading *reading, uint32_t first, uint32_t count)
{
    uint64_t bytes = 0;
    for (uint32_t i = first; i < first + count; i++) {
        const struct member *member = &reading->state->members.at[i];
        if (heap_name(reading->heap, member->name)[0] != '<')
            bytes += value_size(member->type, REFERENCE_SIZE);
    }
    return bytes;
}

static uint64_t instance_size(const struct reading *reading, uint32_t type)
{
    uint64_t fields = reading->plans.at[type].data_size;
    uint64_t stated = reading->state->classes.at[type].stated_size;
    if (reading->art_string_class &&
        reading->state->classes.at[type].id == reading->art_string_class)
        return ART_STRING_HEADER;
    /* ART's header is two fields of Object; Dalvik's is not. */
    return stated ? stated : fields + (reading->art ? 0 : 8);
}

static uint64_t shape_size(const struct reading *reading, size_t shape)
{
    uint32_t type = reading->heap->shapes.at[shape].type;
    const struct shape_evidence *evidence = &reading->evidence.at[shape];
    enum type_kind kind = reading->heap->types.at[type].kind;
    uint64_t element = hprof_element_size(reading, type, REFERENCE_SIZE);
    if (evidence->variant == SHAPE_MADE_UP)
        return kind == TYPE_PRIMITIVE_ARRAY ? element * evidence->extent : 0;
    if (kind != TYPE_INSTANCE)
        return round_up(reading->art ? ART_ARRAY_HEADER : DALVIK_ARRAY_HEADER, element) +
               element * evidence->extent;
    if (type != reading->class_type || !evidence->extent ||
        evidence->extent > reading->class_records.count)
        return instance_size(reading, type);
    const struct java_class *class = &reading->state->classes.at[evidence->extent - 1];
    return instance_size(reading, type) +
           member_bytes(reading, class->first_member, class->static_count);
}

void hprof_recognise_art(struct reading *reading)
{
    uint32_t object = heap_type_named(reading->heap, "java.lang.Object");
    uint32_t string = heap_type_named(reading->heap, "java.lang.String");
    reading->art =
        reading->android && object != NONE && reading->state->classes.at[object].field_count;
    /* Until Android 6, ART's strings were ordinary objects with an offset into a real array. */
    if (reading->art && string != NONE && !hprof_declares(reading, string, "offset"))
        reading->art_string_class = reading->state->classes.at[string].id;
}

bool hprof_find_android_sizes(struct reading *reading, struct error *error)
{
    static const char *const SPACES[] = {[SPACE_APP] = "the app heap",
                                         [SPACE_ZYGOTE] = "the zygote heap",
                                         [SPACE_IMAGE] = "the image heap",
                                         [SPACE_ALL] = "all heaps"};
    struct heap *heap = reading->heap;
    bool art = reading->art;
    uint64_t uncounted = 0;
    heap->totals.arrays = (struct array_layout){
        REFERENCE_SIZE, art ? ART_ARRAY_HEADER : DALVIK_ARRAY_HEADER, ALIGNMENT};
    for (size_t i = 0; i < heap->shapes.count; i++) {
        struct shape *shape = &heap->shapes.at[i];
        if (reading->evidence.at[i].variant == SHAPE_UNCOUNTED) {
            uncounted += shape->count;
            shape->count = 0;
        } else {
            shape->size = round_up(shape_size(reading, i), ALIGNMENT);
        }
    }
    return heap_printf_name(heap, &heap->totals.layout, error, "%s's own sizes, counting %s%s",
                            art ? "ART" : "Dalvik", SPACES[reading->options->space],
                            uncounted ? " (see --heap)" : "") &&
           heap_add_fact(heap, "runtime", art ? "Android (ART)" : "Android (Dalvik)", 0, error) &&
           heap_add_fact(heap, "objects_in_other_heaps", NULL, uncounted, error);
}
