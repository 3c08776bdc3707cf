/* Flattens each class and its superclasses into what the second pass needs: where in an instance's
 * data the references lie. That data runs from the instance's own class up to Object. */
#include "formats/hprof/reading.h"

/* It would double the edge that every instance has to its class. */
#define ART_CLASS_FIELD "shadow$_klass_"

#define ANDROID_FINALIZER "java.lang.ref.FinalizerReference"

#define DEEPEST_HIERARCHY 4096
#define MOST_REFERENCE_FIELDS ((size_t)1 << 27) /* over all classes, inherited ones included */

static const struct {
    const char *name;
    enum strength strength;
} REFERENCE_CLASSES[] = {
    {"java.lang.ref.SoftReference", SOFT},       {"java.lang.ref.WeakReference", WEAK},
    {"java.lang.ref.FinalReference", FINALIZER}, {ANDROID_FINALIZER, FINALIZER},
    {"java.lang.ref.PhantomReference", PHANTOM},
};

static bool order_by_depth(struct reading *reading, struct error *error)
{
    const struct heap *heap = reading->heap;
    SCOPED_ARRAY u32_array depths = {0}; /* 0 until known */
    if (!array_resize(&depths, heap->types.count, error))
        return false;
    for (uint32_t first = 0; first < heap->types.count; first++) {
        uint32_t chain[DEEPEST_HIERARCHY];
        uint32_t length = 0;
        uint32_t type = first;
        for (; type != NONE && !depths.at[type] && length < COUNT_OF(chain); length++) {
            chain[length] = type;
            type = heap->types.at[type].super;
        }
        uint32_t depth = type == NONE ? 0 : depths.at[type];
        if (depth + length >= DEEPEST_HIERARCHY)
            return fail_corrupt(heap->source, reading->class_records.at[first].offset, error,
                                "class %.200s extends itself, or more than %d classes",
                                heap_type_name(heap, first), DEEPEST_HIERARCHY - 2);
        while (length--) {
            depths.at[chain[length]] = ++depth;
            if (!array_push(&reading->types_by_depth, error, chain[length]))
                return false;
        }
    }
    return true;
}

static bool plan_own_fields(struct reading *reading, uint32_t type, struct error *error)
{
    const struct heap *heap = reading->heap;
    const char *class_name = heap_type_name(heap, type);
    struct java_class *layout = &reading->state->classes.at[type];
    struct class_plan *plan = &reading->plans.at[type];
    bool is_reference = strcmp(class_name, "java.lang.ref.Reference") == 0;
    bool is_finalizer = strcmp(class_name, ANDROID_FINALIZER) == 0;
    bool is_stack_chunk = strcmp(class_name, "jdk.internal.vm.StackChunk") == 0;
    for (uint32_t i = 0; i < layout->field_count; i++) {
        uint32_t index = layout->first_member + layout->static_count + i;
        const struct member *member = &reading->state->members.at[index];
        const char *name = heap_name(heap, member->name);
        if (is_stack_chunk && member->type == BASIC_INT && strcmp(name, "size") == 0)
            plan->extent_offset = plan->data_size;
        if ((is_reference || is_finalizer) && member->type == BASIC_OBJECT &&
            strcmp(name, is_reference ? "referent" : "zombie") == 0 &&
            !reading->options->all_references) {
            layout->referent = index;
            *(is_reference ? &plan->weak_offset : &plan->zombie_offset) = plan->data_size;
        } else if (member->type == BASIC_OBJECT && strcmp(name, ART_CLASS_FIELD) != 0 &&
                   !array_push(&reading->reference_offsets, error, plan->data_size)) {
            return false;
        }
        plan->data_size += value_size(member->type, reading->state->id_size);
    }
    for (size_t i = 0; i < COUNT_OF(REFERENCE_CLASSES); i++)
        if (strcmp(class_name, REFERENCE_CLASSES[i].name) == 0)
            layout->referent_strength = REFERENCE_CLASSES[i].strength;
    return true;
}

static bool inherit(struct reading *reading, uint32_t type, uint32_t super, struct error *error)
{
    struct class_plan *plan = &reading->plans.at[type];
    const struct class_plan *inherited = &reading->plans.at[super];
    u32_array *offsets = &reading->reference_offsets;
    if (offsets->count + inherited->reference_count > MOST_REFERENCE_FIELDS)
        return fail(error,
                    "%s: its classes have more than %zu reference fields, which is the limit",
                    reading->heap->source->name, MOST_REFERENCE_FIELDS);
    for (uint32_t i = 0; i < inherited->reference_count; i++)
        if (!array_push(offsets, error,
                        plan->data_size + offsets->at[inherited->first_reference + i]))
            return false;
    if (inherited->weak_offset != NONE)
        plan->weak_offset = plan->data_size + inherited->weak_offset;
    if (inherited->zombie_offset != NONE)
        plan->zombie_offset = plan->data_size + inherited->zombie_offset;
    plan->data_size += inherited->data_size;
    plan->complete &= inherited->complete;
    return true;
}

static bool plan_class(struct reading *reading, uint32_t type, struct error *error)
{
    const struct type *class = &reading->heap->types.at[type];
    struct java_class *layout = &reading->state->classes.at[type];
    struct class_plan *plan = &reading->plans.at[type];
    *plan = (struct class_plan){.first_reference = (uint32_t)reading->reference_offsets.count,
                                .class_edge = class->node == NONE ? 0 : layout->id,
                                .complete = class->node != NONE,
                                .weak_offset = NONE,
                                .zombie_offset = NONE,
                                .extent_offset = NONE};
    layout->referent_strength = WEAK;
    if (class->super != NONE) {
        layout->referent = reading->state->classes.at[class->super].referent;
        layout->referent_strength = reading->state->classes.at[class->super].referent_strength;
    }
    if (!plan_own_fields(reading, type, error) ||
        (class->super != NONE && !inherit(reading, type, class->super, error)))
        return false;
    plan->reference_count = (uint32_t)reading->reference_offsets.count - plan->first_reference;
    plan->special = plan->weak_offset != NONE || plan->zombie_offset != NONE ||
                    plan->extent_offset != NONE || !plan->complete;
    return true;
}

bool hprof_plan_classes(struct reading *reading, struct error *error)
{
    const struct heap *heap = reading->heap;
    if (!order_by_depth(reading, error) ||
        !array_resize(&reading->plans, heap->types.count, error) ||
        !array_reserve(&reading->reference_offsets, 1, error))
        return false;
    for (size_t i = 0; i < reading->types_by_depth.count; i++)
        if (!plan_class(reading, reading->types_by_depth.at[i], error))
            return false;

    /* An edge to a root changes neither reachability nor dominators. */
    for (size_t i = heap_first_root(heap, heap->graph.root); i < heap->roots.count; i++) {
        uint32_t type = heap_type_of_class_object(heap, heap->roots.at[i].node);
        if (type != NONE)
            reading->plans.at[type].class_edge = 0;
    }
    return true;
}
