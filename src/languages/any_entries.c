#include "languages/any_entries.h"

#include "base/radix_sort.h"
#include "base/unicode.h"
#include "heap/elements.h"

#include <float.h>
#include <inttypes.h>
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

static void add_number(const struct field *number, struct text *text)
{
    if (number->type->kind == VALUE_REAL)
        text_printf(text, "%.*g", number->type->size == sizeof(float) ? FLT_DIG + 1 : DBL_DIG,
                    field_real(number));
    else if (number->type->kind == VALUE_BOOLEAN)
        text_add(text, number->value ? "true" : "false");
    else if (number->type->kind == VALUE_CHARACTER)
        text_add_character(text, (uint32_t)number->value);
    else
        text_printf(text, "%" PRId64, number->value);
}

enum key_form add_key_text(struct interpreter *interpreter, const struct entry *entry, size_t most,
                           struct text *text)
{
    const struct language *language = interpreter->language;
    struct inspector *inspector = &interpreter->inspector;
    struct field key = entry_key(entry);
    if (key.type == VALUE_REFERENCE && key.target >= UNRECORDED) {
        text_add(text, entry->key_name ? entry->key_name : "");
        return entry->key_name ? KEY_STRING : KEY_WITHOUT_TEXT;
    }
    if (key.type == VALUE_REFERENCE) {
        enum text_extent extent = language->add_text(inspector, key.target, most, text);
        if (extent != NO_TEXT)
            return extent == WHOLE_TEXT ? KEY_STRING : KEY_CUT;
        if (!language->unbox(inspector, key.target, &key))
            return KEY_WITHOUT_TEXT;
    }
    if (key.type == VALUE_REFERENCE)
        return language->add_text(inspector, key.target, most, text) == WHOLE_TEXT
                   ? KEY_CONSTANT
                   : KEY_WITHOUT_TEXT;
    add_number(&key, text);
    return KEY_CONSTANT;
}

enum likeness { UNLIKE, READS_THE_SAME, SAME_STRING };

static enum likeness compare_key(struct interpreter *interpreter, const struct entry *entry,
                                 const char *key, struct text *text)
{
    if (entry->key_type == VALUE_REFERENCE && entry->key == NONE)
        return strcmp(key, "null") == 0 ? READS_THE_SAME : UNLIKE;
    text_clear(text);
    enum key_form form = add_key_text(interpreter, entry, strlen(key) + 1, text);
    if (form == KEY_WITHOUT_TEXT || form == KEY_CUT || strcmp(text_string(text), key) != 0)
        return UNLIKE;
    return form == KEY_STRING ? SAME_STRING : READS_THE_SAME;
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
