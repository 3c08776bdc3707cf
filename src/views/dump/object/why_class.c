#include "views/dump/object/why_class.h"

#include "base/quantity.h"
#include "views/dump/objects.h"
#include "views/dump/pins.h"

#include <string.h>

static bool describe_class_object(struct answer *answer, struct namer *namer, json_t *row,
                                  const struct type *type)
{
    const struct heap *heap = namer->heap;
    enum strength strength = strength_of(&namer->tree->strength, type->node);
    if (!row || !describe_object(answer, row, type->node, heap_type_of(heap, type->node)) ||
        !answer_set(answer, row, "reachability", json_string(strength_name(strength))))
        return false;
    if (type->loader != NONE && (!answer_set(answer, row, "loader", json_object()) ||
                                 !describe_object(answer, json_object_get(row, "loader"),
                                                  type->loader, heap_type_of(heap, type->loader))))
        return false;
    if (strength == UNREACHABLE)
        return true;
    /* A PHD does not give every class's loader, but its boot classes are roots. */
    size_t root = heap_first_root_to(heap, heap->graph.root, type->node);
    bool is_root = root < heap->roots.count && heap->roots.at[root].node == type->node &&
                   heap->roots.at[root].category == ROOT_CLASS;
    if (type->loader == NONE && namer->interpreter->language->runtime &&
        (is_root || !heap->reader->lacks_fields))
        return answer_set(answer, row, "boot", json_true());
    SCOPED(pin_free) struct pin pin = {0};
    return find_pin(namer, type->node, type->loader, &pin) &&
           answer_set(answer, row, "pin", json_object()) &&
           describe_pin(answer, json_object_get(row, "pin"), &pin) &&
           describe_path(answer, json_object_get(row, "pin"), &pin.path);
}

bool describe_class_objects(struct answer *answer, const bitset *types)
{
    struct snapshot *snapshot = answer->snapshot;
    const struct heap *heap = &snapshot->heap;
    SCOPED(namer_free) struct namer namer = {0};
    json_t *list = NULL;
    uint64_t count = 0;
    for (uint32_t type = 0; type < heap->types.count; type++) {
        if (!bitset_has(types, type) || heap->types.at[type].node == NONE ||
            count++ >= answer->request->limit)
            continue;
        if (!list && (!(list = answer_new_list(answer, answer->result, "class_objects")) ||
                      !namer_init(&namer, &snapshot->interpreter, &snapshot->tree,
                                  answer->work->threads, answer->error)))
            return false;
        if (!describe_class_object(answer, &namer, answer_new_row(answer, list),
                                   &heap->types.at[type]))
            return false;
    }
    return answer_omit(answer, answer->result, "class_objects", count - json_array_size(list));
}

static void print_class_object(struct page *page, const json_t *row)
{
    const json_t *loader = json_object_get(row, "loader");
    const json_t *pin = json_object_get(row, "pin");
    page_newline(page);
    page_write(page, STYLE_STRONG, object_name(row));
    page_printf(page, STYLE_PLAIN, " %s ", string_at(row, "id"));
    if (!pin) {
        page_write(page, STYLE_PLAIN,
                   json_object_get(row, "boot")
                       ? "lives because the boot loader defined it, and that never unloads a class."
                       : "is garbage: no root leads to it.");
        page_newline(page);
    } else if (loader) {
        page_printf(page, STYLE_PLAIN, "lives as long as its loader, %s %s, which is pinned by ",
                    string_at(loader, "class"), string_at(loader, "id"));
        print_pin(page, pin);
    } else {
        page_write(page, STYLE_PLAIN, "is held by ");
        page_write(page, STYLE_ACCENT, string_at(pin, "holder"));
        page_newline(page);
    }
}

void print_class_objects(struct page *page, const json_t *result)
{
    const json_t *list = json_object_get(result, "class_objects");
    for (size_t i = 0; i < json_array_size(list); i++)
        print_class_object(page, json_array_get(list, i));
    if (!omitted_from(result, "class_objects"))
        return;
    page_newline(page);
    page_printf(page, STYLE_FAINT, "(%s more; raise --limit to see them)",
                readable_count(omitted_from(result, "class_objects")).text);
    page_newline(page);
}
