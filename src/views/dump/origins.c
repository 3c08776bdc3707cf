#include "views/dump/origins.h"

#include "base/quantity.h"
#include "views/stacks.h"

#include <inttypes.h>
#include <string.h>

#define MOST_PLACES 3
#define FRAMES_IN_TEXT 6

/* So that sums cannot overflow. */
#define LARGEST_SAMPLE ((uint64_t)1 << 44)

static bool describe_local(struct answer *answer, json_t *row, const struct step *step,
                           const struct frame *frame)
{
    const struct heap *heap = &answer->snapshot->heap;
    const struct site *site = heap_frame_site(heap, frame);
    uint64_t id_plus_one = heap->threads.at[frame->thread].id_plus_one;
    for (size_t i = heap_first_root_to(heap, step->from, step->node);
         site && i < heap->roots.count && heap->roots.at[i].holder == step->from &&
         heap->roots.at[i].node == step->node;
         i++) {
        const struct root *root = &heap->roots.at[i];
        if (root->category == step->via.index && root->slot_plus_one)
            return answer_merge(
                answer, row,
                json_pack(
                    "{so* sI ss ss so* so* sI}", "thread_id",
                    id_plus_one ? json_integer((json_int_t)(id_plus_one - 1)) : NULL, "depth",
                    (json_int_t)frame->depth, "method_class", heap_name(heap, site->class_name),
                    "method", heap_name(heap, site->method), "line",
                    site->line > 0 ? json_integer(site->line) : NULL, "location",
                    site->location_plus_one ? json_integer(site->location_plus_one - 1) : NULL,
                    "slot", (json_int_t)root->slot_plus_one - 1));
    }
    return true;
}

bool describe_root(struct answer *answer, json_t *row, const struct step *step)
{
    const struct heap *heap = &answer->snapshot->heap;
    if (step->via.kind != FIELD_ROOT)
        return true;
    if (heap_frame(heap, step->from))
        return describe_local(answer, row, step, heap_frame(heap, step->from));
    const struct made_object *pinned = made_object_for(&heap->pinned, step->node);
    return step->via.index != ROOT_NATIVE_REFERENCE || !pinned ||
           (answer_set(answer, row, "ledger_id", json_sprintf("0x%" PRIx64, pinned->number)) &&
            describe_origin(answer, row, pinned->origin));
}

void print_root(struct page *page, size_t indent, const json_t *path)
{
    const json_t *first = json_array_get(path, 0);
    if (!json_array_size(json_object_get(first, "stack")))
        return;
    page_newline(page);
    page_indent(page, indent);
    page_printf(page, STYLE_FAINT, "root: made as below; in the ledger it is %s",
                string_at(first, "ledger_id"));
    print_stack(page, indent + strlen("root: "), json_object_get(first, "stack"), FRAMES_IN_TEXT);
}

/* The sampled bytes at one place in the user's code, by whichever stacks. */
struct place {
    uint64_t bytes;
    uint64_t most_by_one;
    uint32_t origin; /* that one */
};

typedef ARRAY(struct place) places;

static int largest_first(const void *left, const void *right)
{
    const struct place *a = left;
    const struct place *b = right;
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : COMPARE(a->origin, b->origin);
}

static uint64_t key_of_place(const struct snapshot *snapshot, const struct origin *origin)
{
    const struct heap *heap = &snapshot->heap;
    uint64_t key = 0;
    enum owner owner = OWNER_RUNTIME;
    for (uint32_t depth = 0; owner != OWNER_APPLICATION && depth < origin->depth; depth++) {
        const struct site *site = &heap->sites.at[heap->stacks.at[origin->first_site + depth]];
        enum owner own =
            guess_owner(snapshot->interpreter.language, heap_name(heap, site->class_name),
                        heap_name(heap, site->file));
        if (own > owner || !depth)
            key = hash_number(pair_key(site->class_name, site->method)) + (uint32_t)site->line;
        owner = MAX(owner, own);
    }
    return key;
}

static void add_sample(u64_array *by_origin, const struct made_object *sample)
{
    by_origin->at[sample->origin] += MIN(sample->number, LARGEST_SAMPLE);
}

static bool sum_samples(const struct snapshot *snapshot, const u32_array *members,
                        const bitset *excluded, u64_array *by_origin, struct error *error)
{
    const struct heap *heap = &snapshot->heap;
    const struct tree *tree = &snapshot->tree;
    SCOPED_ARRAY bitset sampled = {0};
    if (!array_resize(by_origin, heap->origins.count, error) ||
        !bitset_init(&sampled, graph_node_count(&heap->graph), error))
        return false;
    for (size_t i = 0; i < heap->samples.count; i++)
        bitset_add(&sampled, heap->samples.at[i].node);
    for (const uint32_t *member = members->at; member < array_end(members); member++)
        for (uint32_t at = *member; at < tree_end(tree, *member);) {
            bool skipped = at != *member && excluded && bitset_has(excluded, at);
            uint32_t node = tree->node.at[at];
            if (!skipped && bitset_has(&sampled, node))
                for (size_t i = FIRST_ROW(heap->samples, struct made_object, node, node);
                     i < heap->samples.count && heap->samples.at[i].node == node; i++)
                    add_sample(by_origin, &heap->samples.at[i]);
            at = skipped ? tree_end(tree, at) : at + 1;
        }
    return true;
}

static bool gather_places(const struct snapshot *snapshot, const u64_array *by_origin, places *list,
                          struct error *error)
{
    SCOPED(map_free) struct map rows = {0};
    for (uint32_t origin = 0; origin < by_origin->count; origin++) {
        uint64_t bytes = by_origin->at[origin];
        if (!bytes)
            continue;
        uint64_t key = key_of_place(snapshot, &snapshot->heap.origins.at[origin]);
        if (map_get(&rows, key) == NONE && (!map_put(&rows, key, (uint32_t)list->count, error) ||
                                            !array_push(list, error, (struct place){0})))
            return false;
        struct place *place = &list->at[map_get(&rows, key)];
        place->bytes += bytes;
        if (bytes > place->most_by_one)
            *place = (struct place){place->bytes, bytes, origin};
    }
    array_sort(list, largest_first);
    return true;
}

static bool describe_places(struct answer *answer, json_t *row, const u64_array *by_origin)
{
    const struct snapshot *snapshot = answer->snapshot;
    SCOPED_ARRAY places found = {0};
    if (!gather_places(snapshot, by_origin, &found, answer->error))
        return false;
    json_t *list = answer_new_list(answer, row, "allocations");
    for (size_t i = 0; list && i < MIN(found.count, MOST_PLACES); i++) {
        json_t *place = answer_new_row(answer, list);
        if (!place || !describe_origin(answer, place, found.at[i].origin) ||
            !answer_set(answer, place, "bytes", json_integer((json_int_t)found.at[i].bytes)) ||
            !describe_place(
                answer, place,
                users_frame(snapshot->interpreter.language, json_object_get(place, "stack"))))
            return false;
    }
    return list;
}

bool describe_allocations(struct answer *answer, json_t *row, const struct suspect *suspect,
                          const bitset *excluded)
{
    SCOPED_ARRAY u64_array by_origin = {0};
    return !answer->snapshot->heap.samples.count ||
           (sum_samples(answer->snapshot, &suspect->charged, excluded, &by_origin, answer->error) &&
            describe_places(answer, row, &by_origin));
}

bool describe_garbage_allocations(struct answer *answer, json_t *row)
{
    const struct heap *heap = &answer->snapshot->heap;
    SCOPED_ARRAY u64_array by_origin = {0};
    if (!array_resize(&by_origin, heap->origins.count, answer->error))
        return false;
    for (const struct made_object *at = heap->samples.at; at < array_end(&heap->samples); at++)
        if (strength_of(&answer->snapshot->tree.strength, at->node) == UNREACHABLE)
            add_sample(&by_origin, at);
    return !heap->samples.count || describe_places(answer, row, &by_origin);
}

bool describe_native_allocations(struct answer *answer, json_t *row)
{
    const struct heap *heap = &answer->snapshot->heap;
    SCOPED_ARRAY u64_array by_origin = {0};
    if (!array_resize(&by_origin, heap->origins.count, answer->error))
        return false;
    for (size_t i = 0; i < heap->native_samples.count; i++)
        add_sample(&by_origin, &heap->native_samples.at[i]);
    return !heap->native_samples.count || describe_places(answer, row, &by_origin);
}

void print_allocations(struct page *page, size_t indent, const json_t *suspect)
{
    const json_t *list = json_object_get(suspect, "allocations");
    for (size_t i = 0; i < json_array_size(list); i++) {
        SCOPED_TEXT struct text text = {0};
        compose_place(json_array_get(list, i), &text);
        page->failed |= text.failed;
        page_newline(page);
        page_indent(page, indent);
        page_write(page, STYLE_FAINT, "made: ");
        page_printf(page, STYLE_PLAIN, "about %s in %s",
                    readable_size(number_at(json_array_get(list, i), "bytes")).text,
                    text_string(&text));
    }
}
