/* What differs in Android's dumps, from Dalvik and from ART.
 *
 * Their class records give the real instance size, but both write objects that they make up, whose
 * bytes lie inside some real object. ART also lists every object of the shared heaps as a root. */
#include "formats/hprof/reading.h"

#include "heap/rooting.h"

#define ALIGNMENT 8
#define REFERENCE_SIZE 4
#define OBJECT_HEADER 8
#define DALVIK_ARRAY_HEADER 16
#define ART_ARRAY_HEADER 12
#define ART_STRING_HEADER 16

/* A class's statics lie in its object. Before Android 8.1, the array that stands for the object's
 * tail includes them. That version also began to list the fields of Class, which marks it. */
static uint64_t static_bytes(const struct reading *reading, const struct java_class *class)
{
    uint64_t bytes = 0;
    bool has_tail = false;
    bool lists_class_fields = false;
    for (uint32_t i = 0; i < class->static_count; i++) {
        const struct member *member = &reading->state->members.at[class->first_member + i];
        const char *name = heap_name(reading->heap, member->name);
        if (*name != '<')
            bytes += value_size(member->type, REFERENCE_SIZE);
        else if (starts_with(name, "<$class$"))
            lists_class_fields = true;
        else if (member->type == BASIC_OBJECT)
            has_tail = true;
    }
    return has_tail && !lists_class_fields ? 0 : bytes;
}

static uint64_t instance_size(const struct reading *reading, uint32_t type)
{
    uint64_t fields = reading->plans.at[type].data_size;
    uint64_t stated = reading->state->classes.at[type].stated_size;
    if (reading->art_string_class &&
        reading->state->classes.at[type].id == reading->art_string_class)
        return ART_STRING_HEADER;
    /* From Android 6, the header is two fields of Object. */
    return stated ? stated : fields + (reading->object_has_fields ? 0 : OBJECT_HEADER);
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
    return instance_size(reading, type) + static_bytes(reading, class);
}

void hprof_recognise_art(struct reading *reading)
{
    uint32_t object = heap_type_named(reading->heap, "java.lang.Object");
    uint32_t string = heap_type_named(reading->heap, "java.lang.String");
    reading->object_has_fields = object != NONE && reading->state->classes.at[object].field_count;
    /* Every ART has DexCache in its boot image, and Dalvik has no such class. */
    reading->art =
        reading->android && (reading->object_has_fields ||
                             heap_type_named(reading->heap, "java.lang.DexCache") != NONE);
    /* Until Android 6, ART's strings were ordinary objects with an offset into a real array. */
    if (reading->art && string != NONE && !hprof_declares(reading, string, "offset"))
        reading->art_string_class = reading->state->classes.at[string].id;
}

/* From Android 7, ART lists each object of the zygote and image heaps as a root, since they are
 * never collected. Taken at its word, no static field would hold a list that the zygote made. */
bool hprof_reduce_android_roots(struct reading *reading, struct error *error)
{
    struct heap *heap = reading->heap;
    SCOPED_ARRAY u32_array immortal = {0};
    size_t kept = 0;
    for (size_t i = 0; i < heap->roots.count; i++) {
        struct root root = heap->roots.at[i];
        if (root.category != ROOT_VM_INTERNAL || !bitset_has(&reading->shared, root.node) ||
            heap_type_of_class_object(heap, root.node) != NONE)
            heap->roots.at[kept++] = root;
        else if (!array_push(&immortal, error, root.node))
            return false;
    }
    heap->roots.count = kept;
    return !immortal.count || heap_root_unreached(heap, &immortal, ROOT_VM_INTERNAL, error);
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
