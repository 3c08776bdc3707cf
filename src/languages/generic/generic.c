#include "languages/generic/generic.h"

#include "base/unicode.h"

#include <string.h>

#define LONGEST_CHARACTER 4 /* bytes */

enum role generic_role_of(const struct heap *heap, uint32_t type)
{
    static const enum role ROLES[] = {
        [HF_ROLE_DATA] = ROLE_DATA,      [HF_ROLE_SEQUENCE] = ROLE_COLLECTION,
        [HF_ROLE_MAP] = ROLE_COLLECTION, [HF_ROLE_CLASS] = ROLE_CLASS,
        [HF_ROLE_MODULE] = ROLE_CLASS, /* as in a class, each of its fields is a holder */
        [HF_ROLE_STACK] = ROLE_STACK,    [HF_ROLE_INTERNAL] = ROLE_HIDDEN,
    };
    return ROLES[heap->reader->reported_role(heap, type)];
}

static bool is_runtime_class(const char *class_name)
{
    return *class_name == '(';
}

static const char *short_name(const char *class_name)
{
    return class_name;
}

enum text_extent generic_add_stored_text(struct inspector *inspector, uint32_t node, size_t most,
                                         struct text *text)
{
    const struct heap *heap = inspector->heap;
    SCOPED_TEXT struct text stored = {0};
    if (!inspect_text(inspector, node, (MIN(most, UINT32_MAX) + 1) * LONGEST_CHARACTER, &stored))
        return NO_TEXT;
    size_t kept = utf8_prefix_size(text_string(&stored), &most);
    text_add_bytes(text, text_string(&stored), kept);
    text->failed |= stored.failed;
    bool whole = kept == stored.chars.count && heap->reader->text_place(heap, node) != NONE;
    return whole ? WHOLE_TEXT : PARTIAL_TEXT;
}

enum text_extent generic_add_text(struct inspector *inspector, uint32_t node, size_t most,
                                  struct text *text)
{
    const struct heap *heap = inspector->heap;
    bool is_data = heap_is_object(heap, node) && generic_role(heap, node) == HF_ROLE_DATA;
    return is_data ? generic_add_stored_text(inspector, node, most, text) : NO_TEXT;
}

/* Entries keep the runtime's own keys and indexes, and may be numbers, so they show as fields. */
bool generic_list_entries(struct inspector *inspector, uint32_t node, struct entries *entries)
{
    (void)inspector, (void)node, (void)entries;
    return false;
}

struct number_search {
    struct field last;
    size_t count;
};

static bool count_number(void *context, const struct field *field)
{
    struct number_search *search = context;
    if (field->kind != FIELD_RUNTIME || field->type != VALUE_REFERENCE) {
        search->last = *field;
        search->count++;
    }
    return search->count < 2;
}

/* A box is data that consists of one number. */
bool generic_unbox(struct inspector *inspector, uint32_t node, struct field *inner)
{
    struct number_search search = {0};
    if (heap_is_object(inspector->heap, node) &&
        generic_role(inspector->heap, node) == HF_ROLE_DATA)
        inspect_fields(inspector, node, count_number, &search);
    bool is_box = search.count == 1 && search.last.type != VALUE_REFERENCE;
    if (is_box)
        *inner = search.last;
    return is_box;
}

struct thread_facts generic_describe_thread(const struct heap *heap, uint32_t thread)
{
    /* Some runtimes call their coroutines threads. */
    const struct thread *row = &heap->threads.at[thread];
    return (struct thread_facts){.is_no_thread =
                                     row->suspended && row->node != NONE &&
                                     strcmp(heap_class_name(heap, row->node), "thread") != 0};
}

struct thread_status generic_read_thread(struct inspector *inspector, uint32_t index,
                                         struct text *name)
{
    const struct thread *thread = &inspector->heap->threads.at[index];
    text_add(name, heap_name(inspector->heap, thread->name));
    return (struct thread_status){.state = thread->suspended ? "suspended" : NULL,
                                  .has_id = thread->id_plus_one != 0,
                                  .id = (int64_t)(thread->id_plus_one - 1)};
}

/* A root's or a module's own name, or else the first module's variable that has it. */
uint32_t generic_find_global(struct inspector *inspector, const char *name)
{
    const struct heap *heap = inspector->heap;
    for (size_t i = heap_first_root(heap, heap->graph.root); i < heap->roots.count; i++)
        if (heap->roots.at[i].name && strcmp(heap_name(heap, heap->roots.at[i].name), name) == 0)
            return heap->roots.at[i].node;
    uint32_t variable = NONE;
    for (uint32_t node = 0; node < heap->totals.object_count; node++) {
        if (generic_role(heap, node) != HF_ROLE_MODULE)
            continue;
        if (strcmp(inspect_details(heap, node).name, name) == 0)
            return node;
        if (variable == NONE)
            variable = inspect_reference(inspector, node, name);
    }
    return variable;
}

const struct language GENERIC = {
    .name = "generic",
    GENERIC_MEMBERS,
    .redaction = &GENERIC_REDACTION,
    .is_runtime_class = is_runtime_class,
    .short_name = short_name,
    .add_label = generic_add_label,
    .read_holder = generic_read_holder,
    .find_global = generic_find_global,
};
