#include "languages/any_entries.h"

#include "base/radix_sort.h"
#include "base/unicode.h"
#include "heap/elements.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

struct own_entries {
    struct entries *entries;
    bool is_collection;
    bool is_found;
};

/* The reference to a key comes after that to its value. */
static bool add_own_entry(void *context, const struct field *field)
{
    struct own_entries *own = context;
    struct entries *entries = own->entries;
    if (field->reported_kind == HF_REF_KEY && own->is_found) {
        struct entry *last = entries->list.count ? array_end(&entries->list) - 1 : NULL;
        entries->is_map = true;
        if (last && last->index + 1 == entries->next_index)
            last->key = field->target;
    } else if (field->kind == FIELD_KEY || (field->kind == FIELD_ELEMENT && own->is_collection)) {
        struct entry entry = make_entry((struct field){.target = UNRECORDED}, *field);
        entry.key_name = field->kind == FIELD_KEY ? field->name : NULL;
        entries->is_map |= field->kind == FIELD_KEY;
        own->is_found = true;
        entries_append(entries, entry);
    }
    return !entries->more;
}

bool list_any_entries(struct interpreter *interpreter, uint32_t node, struct entries *entries)
{
    struct inspector *inspector = &interpreter->inspector;
    struct array_info array;
    struct field element;
    if (!heap_is_object(inspector->heap, node))
        return false;
    if (inspect_array(inspector, node, &array) && array.offset != NO_CONTENTS) {
        for (uint64_t i = entries_skip(entries, array.length);
             !entries->more && inspect_element(inspector, &array, i, &element); i++)
            entries_append(entries, make_entry((struct field){.target = NONE}, element));
        return true;
    }
    if (interpreter->language->list_entries(inspector, node, entries))
        return true;
    struct own_entries own = {entries,
                              inspector->heap->reader->is_from_binding &&
                                  role_of_node(interpreter, node) == ROLE_COLLECTION,
                              false};
    inspect_fields(inspector, node, add_own_entry, &own);
    return own.is_found || own.is_collection;
}

bool count_any_entries(struct interpreter *interpreter, uint32_t node, uint64_t *count)
{
    struct array_info array;
    if (!heap_is_object(interpreter->inspector.heap, node))
        return false;
    if (inspect_array(&interpreter->inspector, node, &array)) {
        *count = array.length;
        return true;
    }
    struct collection collection = {0};
    if (role_of_node(interpreter, node) == ROLE_COLLECTION)
        collection = interpreter->language->describe_collection(interpreter, node, false);
    SCOPED(entries_free) struct entries entries = {.from = UINT64_MAX};
    bool is_known = collection.size_known ||
                    (list_any_entries(interpreter, node, &entries) && !entries.incomplete);
    *count = collection.size_known ? collection.size : entries.next_index;
    return is_known;
}

static bool number_reads_as(const struct field *number, const char *key)
{
    SCOPED_TEXT struct text text = {0};
    char *rest = NULL;
    switch (number->type->kind) {
    case VALUE_REAL: {
        double real = number->type->size == sizeof(float) ? strtof(key, &rest) : strtod(key, &rest);
        return *key && !*rest && real == field_real(number);
    }
    case VALUE_BOOLEAN:
        text_add(&text, number->value ? "true" : "false");
        break;
    case VALUE_CHARACTER:
        text_add_character(&text, (uint32_t)number->value);
        break;
    case VALUE_INTEGER:
        text_printf(&text, "%" PRId64, number->value);
        break;
    }
    return strcmp(text_string(&text), key) == 0;
}

enum likeness { UNLIKE, READS_THE_SAME, SAME_STRING };

static enum likeness compare_key(struct interpreter *interpreter, const struct entry *entry,
                                 const char *key, struct text *text)
{
    struct inspector *inspector = &interpreter->inspector;
    struct field inner = entry_key(entry);
    if (entry->key_name && strcmp(entry->key_name, key) == 0)
        return SAME_STRING;
    if (inner.type == VALUE_REFERENCE && inner.target >= UNRECORDED)
        return inner.target == NONE && strcmp(key, "null") == 0 ? READS_THE_SAME : UNLIKE;
    bool is_plain = inner.type == VALUE_REFERENCE &&
                    (type_has_text(interpreter, heap_type_of(inspector->heap, inner.target)) ||
                     !interpreter->language->unbox(inspector, inner.target, &inner));
    if (inner.type != VALUE_REFERENCE)
        return number_reads_as(&inner, key) ? READS_THE_SAME : UNLIKE;
    text_clear(text);
    enum text_extent extent =
        interpreter->language->add_text(inspector, inner.target, strlen(key) + 1, text);
    if (extent == NO_TEXT && is_plain &&
        interpreter->language->unbox(inspector, entry->key, &inner))
        return inner.type != VALUE_REFERENCE && number_reads_as(&inner, key) ? READS_THE_SAME
                                                                             : UNLIKE;
    if (extent != WHOLE_TEXT || strcmp(text_string(text), key) != 0)
        return UNLIKE;
    return is_plain ? SAME_STRING : READS_THE_SAME;
}

bool find_entry_by_key(struct interpreter *interpreter, uint32_t map, const char *key,
                       struct entry *entry, bool *found, struct error *error)
{
    SCOPED(entries_free) struct entries entries = {.most = UINT32_MAX};
    SCOPED_ARRAY u64_array order = {0};
    SCOPED_TEXT struct text text = {0};
    uint32_t named = NONE;
    *found = false;
    if (!list_any_entries(interpreter, map, &entries) || !entries.is_map)
        return true;
    if (entries.failed)
        return fail_memory(error);
    /* In the file's order, the keys are read in one sweep. */
    for (uint32_t i = 0; i < entries.list.count; i++)
        if (!array_push(&order, error, pair_key(entries.list.at[i].key, i)))
            return false;
    radix_sort_by_high_half(&order, UINT32_MAX);
    heap_parse_id(interpreter->inspector.heap, key, &named);
    enum likeness best = UNLIKE;
    for (size_t i = 0; i < order.count && best != SAME_STRING; i++) {
        const struct entry *next = &entries.list.at[(uint32_t)order.at[i]];
        enum likeness likeness = named != NONE && next->key == named
                                     ? READS_THE_SAME
                                     : compare_key(interpreter, next, key, &text);
        if (likeness > best)
            *entry = *next;
        best = MAX(best, likeness);
    }
    *found = best != UNLIKE;
    return text_check(&text, error);
}
