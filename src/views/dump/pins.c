#include "views/dump/pins.h"

#include "languages/runtime_rules.h"
#include "views/dump/objects.h"

#include <string.h>

bool find_pin(struct namer *namer, uint32_t node, uint32_t loader, struct pin *pin)
{
    const struct heap *heap = namer->heap;
    u32_array *trail = &namer->paths.trail;
    struct holder holder;
    /* From the root, a trail to a loader or a class is the plain shortest one. */
    trail->count = 0;
    if (!array_push(trail, namer->error, heap->graph.root) || !extend_trail(&namer->paths, 0, node))
        return false;
    size_t length = 1;
    while (length < trail->count &&
           (loader == NONE || !belongs_to_loader(heap, trail->at[length - 1], loader)))
        length++;
    trail->count = length;
    uint32_t last = trail->at[length - 1];
    pin->is_strong = strength_of(&namer->tree->strength, node) == STRONG;
    pin->target = last == loader                                  ? "loader"
                  : heap_type_of_class_object(heap, last) != NONE ? "class"
                                                                  : "instance";
    path_from_trail(namer->interpreter, trail, &pin->path);
    if (!namer_read_holder(namer, &pin->path, &holder))
        return false;
    add_holder(namer->interpreter, &holder, HOLDER_EXACT, &pin->holder);
    add_holder(namer->interpreter, &holder, HOLDER_PATTERN, &pin->pattern);
    return text_check(&pin->holder, namer->error) && text_check(&pin->pattern, namer->error);
}

bool describe_pin(struct answer *answer, json_t *row, const struct pin *pin)
{
    uint32_t node = pin->path.steps[pin->path.length - 1].node;
    return row && describe_object(answer, row, node, heap_type_of(&answer->snapshot->heap, node)) &&
           answer_merge(answer, row,
                        json_pack("{ss ss sb}", "holder", text_string(&pin->holder), "target",
                                  pin->target, "strong", pin->is_strong));
}

void print_pin(struct page *page, const json_t *pin)
{
    page_write(page, STYLE_ACCENT, string_at(pin, "holder"));
    if (strcmp(string_at(pin, "target"), "loader") != 0)
        page_printf(page, STYLE_PLAIN, ", through %s%s",
                    json_object_get(pin, "label") ? "its " : "an instance of ", object_name(pin));
    if (!json_is_true(json_object_get(pin, "strong")))
        page_write(page, STYLE_PLAIN, ", and only weakly");
    page_newline(page);
}
