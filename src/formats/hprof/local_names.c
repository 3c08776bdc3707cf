#include "formats/hprof/local_names.h"

#include "base/quantity.h"
#include "heap/rooting.h"

struct dumped_local {
    uint64_t thread_id;
    struct frame frame;
    size_t order;
    uint32_t node; /* or NONE */
};

struct join {
    struct heap *heap;
    const struct definitions *definitions;
    ARRAY(struct dumped_local) dumped;
    struct map site_by_location;
};

static void join_free(struct join *join)
{
    array_free(&join->dumped);
    map_free(&join->site_by_location);
}

static int by_slot(const void *left, const void *right)
{
    static const enum companion_local KEYS[] = {LOCAL_THREAD, LOCAL_DEPTH, LOCAL_SLOT};
    const uint64_t *a = ((const struct recorded_local *)left)->values;
    const uint64_t *b = ((const struct recorded_local *)right)->values;
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        if (a[KEYS[i]] != b[KEYS[i]])
            return COMPARE(a[KEYS[i]], b[KEYS[i]]);
    return COMPARE(((const struct recorded_local *)left)->order,
                   ((const struct recorded_local *)right)->order);
}

static int by_order(const void *left, const void *right)
{
    const struct dumped_local *a = left;
    const struct dumped_local *b = right;
    if (a->thread_id != b->thread_id)
        return COMPARE(a->thread_id, b->thread_id);
    return a->frame.depth != b->frame.depth ? COMPARE(a->frame.depth, b->frame.depth)
                                            : COMPARE(a->order, b->order);
}

static bool list_dumped(struct join *join, const struct reading *reading,
                        struct inspector *inspector, struct error *error)
{
    struct heap *heap = join->heap;
    SCOPED(map_free) struct map thread_by_serial = {0};
    for (uint32_t i = 0; i < heap->threads.count; i++) {
        struct thread *thread = &heap->threads.at[i];
        struct field id;
        if (!inspect_declared_field(inspector, thread->node, "java.lang.Thread", "tid", &id))
            continue;
        thread->id_plus_one = (uint64_t)id.value + 1;
        if (!map_put(&thread_by_serial, thread->serial, i, error))
            return false;
    }
    for (size_t i = 0; i < reading->root_records.count; i++) {
        const struct root_record *record = &reading->root_records.at[i];
        uint32_t thread = map_get(&thread_by_serial, record->thread_serial);
        if (record->kind->category == ROOT_STACK_LOCAL && thread != NONE &&
            !array_push(&join->dumped, error,
                        (struct dumped_local){heap->threads.at[thread].id_plus_one - 1,
                                              {thread, record->detail},
                                              i,
                                              id_map_get(&reading->state->ids, record->id)}))
            return false;
    }
    array_sort(&join->dumped, by_order);
    return true;
}

/* A hidden class's name has a slash before its address in one, and a plus in the other. JDK 8's
 * dump, `a`, leaves out the number that follows a lambda's. */
static bool is_same_class(const char *a, const char *b)
{
    for (; *a && *b; a++, b++)
        if (*a != *b && !(strchr("/+.", *a) && strchr("/+.", *b)))
            return false;
    return !*a && (!*b || (strchr("/.", *b) && !b[1 + strspn(b + 1, "0123456789")]));
}

static bool agree(const struct join *join, const struct dumped_local *dumped,
                  const struct recorded_local *recorded, size_t count)
{
    const struct heap *heap = join->heap;
    const struct definitions *definitions = join->definitions;
    const struct site *site = heap_frame_site(heap, &dumped->frame);
    const struct recorded_method *method =
        defined_method(definitions, recorded->values[LOCAL_METHOD]);
    if (!site || !method || (uint64_t)MAX(site->line, 0) != recorded->values[LOCAL_LINE] ||
        strcmp(heap_name(heap, site->method), defined_name(definitions, method->name)) != 0 ||
        !is_same_class(heap_name(heap, site->class_name),
                       defined_name(definitions, method->class_name)))
        return false;
    /* The JVM counts a class's static fields in its object's size in a way that a dump hides. */
    for (size_t i = 0; i < count; i++)
        if (dumped[i].node != NONE &&
            heap_shallow_size(heap, dumped[i].node) != recorded[i].values[LOCAL_SIZE] &&
            strcmp(heap_class_name(heap, dumped[i].node), "java.lang.Class") != 0)
            return false;
    return true;
}

static bool locate(struct join *join, struct frame frame, uint32_t location, struct error *error)
{
    struct heap *heap = join->heap;
    uint32_t *row = &heap->stacks.at[heap->threads.at[frame.thread].first_site + frame.depth];
    uint64_t key = pair_key(*row, location);
    struct site site = heap->sites.at[*row];
    site.location_plus_one = location + 1;
    if ((*row = map_get(&join->site_by_location, key)) != NONE)
        return true;
    *row = (uint32_t)heap->sites.count;
    return array_push(&heap->sites, error, site) &&
           map_put(&join->site_by_location, key, *row, error);
}

static bool name_frame(struct join *join, const struct dumped_local *dumped,
                       const struct recorded_local *recorded, size_t count, struct error *error)
{
    struct heap *heap = join->heap;
    size_t frame = heap_first_frame(heap, dumped->frame.thread);
    for (size_t step = heap->frames.count; step; step /= 2)
        while (frame + step < heap->frames.count &&
               heap->frames.at[frame + step].thread == dumped->frame.thread &&
               heap->frames.at[frame + step].depth <= dumped->frame.depth)
            frame += step;
    uint32_t holder = heap->totals.object_count + (uint32_t)frame;
    for (size_t i = 0; i < count; i++) {
        struct root *root = heap->roots.at + heap_first_root_to(heap, holder, dumped[i].node);
        const struct root *end = array_end(&heap->roots);
        while (root < end && root->holder == holder && root->node == dumped[i].node &&
               (root->category != ROOT_STACK_LOCAL || root->slot_plus_one))
            root++;
        if (root == end || root->holder != holder || root->node != dumped[i].node)
            continue;
        root->slot_plus_one = (uint32_t)recorded[i].values[LOCAL_SLOT] + 1;
        if (!names_intern(&heap->names,
                          defined_name(join->definitions, recorded[i].values[LOCAL_VARIABLE]),
                          &root->name, error))
            return false;
    }
    return locate(join, dumped->frame, (uint32_t)recorded->values[LOCAL_LOCATION], error);
}

static int compare_frames(const struct recorded_local *recorded, const struct dumped_local *dumped)
{
    return recorded->values[LOCAL_THREAD] != dumped->thread_id
               ? COMPARE(recorded->values[LOCAL_THREAD], dumped->thread_id)
               : COMPARE(recorded->values[LOCAL_DEPTH], dumped->frame.depth);
}

bool hprof_name_locals(struct reading *reading, struct inspector *inspector,
                       const struct definitions *definitions, recorded_locals *locals,
                       struct error *error)
{
    SCOPED(join_free) struct join join = {reading->heap, .definitions = definitions};
    if (!list_dumped(&join, reading, inspector, error))
        return false;
    array_sort(locals, by_slot);
    uint64_t disputed = 0;
    for (size_t at = 0, first = 0, count = 0; at < join.dumped.count; at += count) {
        const struct dumped_local *dumped = &join.dumped.at[at];
        for (count = 1; at + count < join.dumped.count &&
                        dumped[count].thread_id == dumped->thread_id &&
                        dumped[count].frame.depth == dumped->frame.depth;)
            count++;
        while (first < locals->count && compare_frames(&locals->at[first], dumped) < 0)
            first++;
        size_t end = first;
        while (end < locals->count && compare_frames(&locals->at[end], dumped) == 0)
            end++;
        if (end - first != count || !agree(&join, dumped, &locals->at[first], count))
            disputed += end > first;
        else if (!name_frame(&join, dumped, &locals->at[first], count, error))
            return false;
    }
    heap_sort_roots(reading->heap);
    return !disputed || heap_warn(reading->heap, error,
                                  "the dump and the file beside it disagree about %s frame%s, "
                                  "whose locals are left unnamed",
                                  readable_count(disputed).text, plural(disputed));
}
