#include "views/recording/timeline.h"

#include "base/quantity.h"
#include "views/stacks.h"

#define FRAMES_IN_TEXT 6

/* The live objects that one function made, through whichever callers. */
struct maker {
    uint64_t bytes;
    uint64_t objects;
    uint64_t most_by_origin;
    uint64_t most_by_type;
    uint32_t origin; /* the stack that made the most */
    uint32_t type;   /* likewise */
};

typedef ARRAY(struct maker) makers;

static int largest_first(const void *left, const void *right)
{
    const struct maker *a = left;
    const struct maker *b = right;
    return a->bytes != b->bytes ? COMPARE(b->bytes, a->bytes) : COMPARE(a->origin, b->origin);
}

static bool gather_makers(const struct heap *heap, makers *list, struct error *error)
{
    SCOPED_ARRAY u64_array by_origin = {0};
    SCOPED_ARRAY u64_array by_type = {0};
    SCOPED(map_free) struct map type_rows = {0}; /* by site and type */
    if (!array_resize(list, heap->sites.count, error) ||
        !array_resize(&by_origin, heap->origins.count, error))
        return false;
    for (size_t i = 0; i < heap->samples.count; i++) {
        const struct made_object *made = &heap->samples.at[i];
        uint32_t site = heap->stacks.at[heap->origins.at[made->origin].first_site];
        uint32_t type = heap_type_of(heap, made->node);
        uint64_t key = pair_key(site, type);
        if (map_get(&type_rows, key) == NONE &&
            (!map_put(&type_rows, key, (uint32_t)by_type.count, error) ||
             !array_push(&by_type, error, 0)))
            return false;
        struct maker *maker = &list->at[site];
        uint64_t of_origin = by_origin.at[made->origin] += made->number;
        uint64_t of_type = by_type.at[map_get(&type_rows, key)] += made->number;
        maker->bytes += made->number;
        maker->objects += made->number != 0;
        maker->origin = of_origin > maker->most_by_origin ? made->origin : maker->origin;
        maker->type = of_type > maker->most_by_type ? type : maker->type;
        maker->most_by_origin = MAX(maker->most_by_origin, of_origin);
        maker->most_by_type = MAX(maker->most_by_type, of_type);
    }
    array_sort(list, largest_first);
    while (list->count && !list->at[list->count - 1].bytes)
        list->count--;
    return true;
}

bool describe_timeline(struct answer *answer)
{
    const struct heap *heap = &answer->snapshot->heap;
    SCOPED_ARRAY makers found = {0};
    if (!gather_makers(heap, &found, answer->error))
        return false;
    uint64_t total = 0;
    for (size_t i = 0; i < found.count; i++)
        total += found.at[i].bytes;
    if (!answer_set(answer, answer->result, "live_bytes", json_integer((json_int_t)total)))
        return false;
    json_t *list = answer_new_list(answer, answer->result, "sites");
    size_t shown = MIN(found.count, answer->request->limit);
    for (size_t i = 0; list && i < shown; i++) {
        const struct maker *maker = &found.at[i];
        json_t *row = answer_new_row(answer, list);
        if (!row || !describe_origin(answer, row, maker->origin) ||
            !describe_place(answer, row, json_array_get(json_object_get(row, "stack"), 0)) ||
            !answer_merge(answer, row,
                          json_pack("{ss sI sI}", "class", heap_type_name(heap, maker->type),
                                    "live_bytes", (json_int_t)maker->bytes, "live_objects",
                                    (json_int_t)maker->objects)))
            return false;
    }
    return list && answer_omit(answer, answer->result, NULL, found.count - shown);
}

void print_timeline(struct page *page, const json_t *result)
{
    const json_t *sites = json_object_get(result, "sites");
    page_printf(page, STYLE_STRONG, "%s is live",
                readable_size(number_at(result, "live_bytes")).text);
    page_write(page, STYLE_PLAIN, ", of what was allocated during the timeline");
    page_newline(page);
    for (size_t i = 0; i < json_array_size(sites); i++) {
        const json_t *site = json_array_get(sites, i);
        SCOPED_TEXT struct text place = {0};
        compose_place(site, &place);
        page->failed |= place.failed;
        size_t indent = print_rank(page, i + 1);
        page_printf(page, STYLE_STRONG, "%s live  ",
                    readable_size(number_at(site, "live_bytes")).text);
        page_write(page, STYLE_ACCENT, text_string(&place));
        page_newline(page);
        page_indent(page, indent);
        page_printf(page, STYLE_PLAIN, "in %s object%s, mostly %s",
                    readable_count(number_at(site, "live_objects")).text,
                    plural(number_at(site, "live_objects")), string_at(site, "class"));
        print_stack(page, indent, json_object_get(site, "stack"), FRAMES_IN_TEXT);
        page_newline(page);
    }
    print_omitted(page, result);
}
