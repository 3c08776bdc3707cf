#include "views/dump/subjects.h"

#include "analysis/near_matches.h"
#include "base/spelling.h"
#include "heap/elements.h"
#include "languages/any_entries.h"
#include "views/dump/named_holders.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define MOST_CLASSES_LISTED 8

/* Of the heap: the suspects that `leaks` gives unasked, and then those of a lower threshold. */
#define USUAL_SHARE 0.05
#define SMALL_SHARE 0.005

bool match_types(struct answer *answer, const char *pattern, bitset *types)
{
    const struct heap *heap = &answer->snapshot->heap;
    if (!bitset_init(types, heap->types.count, answer->error))
        return false;
    bool found = false;
    for (unsigned form = 0; form < NAME_FORMS && !found; form++) {
        for (uint32_t type = 0; type < heap->types.count; type++)
            if (heap->types.at[type].kind != TYPE_SYNTHETIC &&
                glob_matches(pattern,
                             class_name_in_form(&answer->snapshot->interpreter, type, form)))
                bitset_add(types, type);
        /* A shortened name should not be taken by some class that has no instances. */
        found = form == 0 && bitset_count(types);
        for (size_t i = 0; i < heap->shapes.count && !found; i++)
            found = heap->shapes.at[i].count && bitset_has(types, heap->shapes.at[i].type);
    }
    return true;
}

bool fail_unknown_class(struct answer *answer, const char *name)
{
    const struct heap *heap = &answer->snapshot->heap;
    SCOPED_TEXT struct text near = {0};
    SCOPED_TEXT struct text other = {0};
    uint32_t node = NONE;
    text_printf(&other, "%s%s", heap->reader->id_prefix, name + strspn(name, "@"));
    if (heap_parse_id(heap, text_string(&other), &node) && node != NONE)
        text_printf(&near, "; did you mean the object %s?", text_string(&other));
    else
        suggest_classes(&answer->snapshot->interpreter, name, &near);
    /* The last word may be a field, and the one before it the class. */
    if (!near.chars.count && strchr(name, '.')) {
        text_clear(&other);
        text_add_bytes(&other, name, (size_t)(strrchr(name, '.') - name));
        suggest_classes(&answer->snapshot->interpreter, text_string(&other), &near);
    }
    return fail_as(answer->error, ERROR_NOT_FOUND, "%s: no class matches '%s'%s",
                   heap->source->name, name, text_string(&near));
}

static bool fail_unknown_id(struct answer *answer, const char *id)
{
    struct inspector *inspector = &answer->snapshot->interpreter.inspector;
    SCOPED_TEXT struct text near = {0};
    suggest_ids(inspector, id, &near);
    return fail_as(answer->error, ERROR_NOT_FOUND, "%s: no object has the id %s%s",
                   inspector->heap->source->name, id, text_string(&near));
}

/* Leaves `*node` NONE if no class matches. */
static bool find_class_object(struct answer *answer, const char *name, uint32_t *node)
{
    const struct heap *heap = &answer->snapshot->heap;
    SCOPED_ARRAY bitset types = {0};
    SCOPED_TEXT struct text list = {0};
    if (!match_types(answer, name, &types))
        return false;
    uint32_t matches = 0;
    for (uint32_t type = 0; type < heap->types.count; type++) {
        if (!bitset_has(&types, type) || heap->types.at[type].node == NONE)
            continue;
        *node = heap->types.at[type].node;
        if (matches++ < MOST_CLASSES_LISTED)
            text_printf(&list, "%s%s (%.80s)", matches > 1 ? ", " : "",
                        inspect_id(&answer->snapshot->interpreter.inspector, *node).text,
                        heap_type_name(heap, type));
    }
    if (!matches && bitset_count(&types))
        return fail_as(
            answer->error, ERROR_NOT_FOUND,
            "%s: '%s' is a class, not an object; `holdfast why` lists some of its instances",
            heap->source->name, name);
    return matches <= 1 || fail_as(answer->error, ERROR_NOT_FOUND,
                                   "%s: %u classes match '%s'; name one in full or by its id: %s%s",
                                   heap->source->name, matches, name, text_string(&list),
                                   matches > MOST_CLASSES_LISTED ? ", ..." : "");
}

/* Leaves `*node` NONE if the name means nothing. */
static bool find_start(struct answer *answer, const char *name, uint32_t *node)
{
    struct interpreter *interpreter = &answer->snapshot->interpreter;
    if (heap_parse_id(&answer->snapshot->heap, name, node))
        return *node != NONE || fail_unknown_id(answer, name);
    if (interpreter->language->find_global)
        *node = interpreter->language->find_global(&interpreter->inspector, name);
    return *node != NONE || find_class_object(answer, name, node);
}

struct member_search {
    struct suggestions near;
    uint64_t index; /* wanted if the name is NULL */
    struct field *found;
    bool is_found;
};

static bool match_member(void *context, const struct field *field)
{
    struct member_search *search = context;
    const char *name = search->near.wanted;
    search->is_found = name ? field->name && strcmp(field->name, name) == 0
                            : field->kind == FIELD_ELEMENT && field->index == search->index;
    if (search->is_found)
        *search->found = *field;
    else if (name && field->name && field->kind != FIELD_RUNTIME)
        suggestions_weigh(&search->near, field->name, field->name);
    return !search->is_found;
}

/* Of `.name`, `[index]`, `[name]` or `["name"]`, in which the name may have dots. */
static size_t member_length(const char *member)
{
    const char *end = *member != '[' ? NULL
                      : member[1] == '"' || member[1] == '\''
                          ? strstr(member + 2, (char[]){member[1], ']', '\0'})
                          : member;
    end = end ? strchr(end, ']') : NULL;
    return end ? (size_t)(end + 1 - member) : 1 + strcspn(member + 1, ".[");
}

static void add_member_name(struct text *name, const char *member)
{
    size_t length = strlen(member);
    bool bracketed = *member == '[' && member[length - 1] == ']';
    size_t quote = bracketed && length > 3 && strchr("\"'", member[1]);
    text_add_bytes(name, member + 1 + quote, length - 1 - bracketed - 2 * quote);
}

/* A key is the program's data, so that whether a map has it is too. */
static bool follow_key(struct answer *answer, const char *key, struct reference_named *named)
{
    struct interpreter *interpreter = &answer->snapshot->interpreter;
    struct entry entry;
    if (interpreter->hides_text)
        return fail_usage(answer->error, "keys are hidden here, so none can be looked up");
    if (!find_entry_by_key(interpreter, named->from, key, &entry, &named->is_entry, answer->error))
        return false;
    if (!named->is_entry)
        return fail_as(answer->error, ERROR_NOT_FOUND, "%s: this %.200s has no key \"%.200s\"",
                       answer->file->source.name,
                       heap_class_name(&answer->snapshot->heap, named->from), key);
    named->field = entry_value(&entry);
    named->position = entry.index;
    return entry.value != UNRECORDED ||
           fail_as(answer->error, ERROR_NOT_FOUND, "%s: the value of \"%.200s\" is not in the dump",
                   answer->file->source.name, key);
}

static bool is_map(struct interpreter *interpreter, uint32_t node)
{
    SCOPED(entries_free) struct entries first = {.most = 1};
    return list_any_entries(interpreter, node, &first) && first.is_map;
}

static bool follow_member(struct answer *answer, const char *member, struct reference_named *named)
{
    struct field *subject = &named->field;
    struct interpreter *interpreter = &answer->snapshot->interpreter;
    struct inspector *inspector = &interpreter->inspector;
    uint32_t node = subject->target;
    if (node == NONE)
        return fail_as(answer->error, ERROR_NOT_FOUND, "%s: what comes before %s is %s",
                       inspector->heap->source->name, member,
                       subject->type == VALUE_REFERENCE ? "null" : "not an object");
    char *rest = NULL;
    struct member_search search = {.index = strtoull(member + 1, &rest, 10), .found = subject};
    bool indexed = *member == '[' && isdigit((unsigned char)member[1]) && strcmp(rest, "]") == 0;
    SCOPED_TEXT struct text name = {0};
    add_member_name(&name, member);
    if (!text_check(&name, answer->error))
        return false;
    search.near.wanted = indexed ? NULL : text_string(&name);
    struct array_info array;
    SCOPED(entries_free) struct entries entries = {.from = search.index, .most = 1};
    named->from = node;
    named->is_entry = false;
    /* Where keys are not the names of fields, a key goes before a field of the map's own. */
    if (*member == '[' && !indexed && is_map(interpreter, node) &&
        interpreter->language->list_entries(inspector, node, &(struct entries){0}))
        return follow_key(answer, text_string(&name), named);
    if (indexed && inspect_array(inspector, node, &array)) {
        search.is_found = inspect_element(inspector, &array, search.index, subject);
    } else if (indexed && interpreter->language->list_entries(inspector, node, &entries)) {
        search.is_found = entries.list.count && entries.list.at[0].index == search.index &&
                          entries.list.at[0].value != UNRECORDED;
        named->is_entry = true;
        named->position = search.index;
        if (search.is_found)
            *subject = entry_value(entries.list.at);
    } else {
        inspect_fields(inspector, node, match_member, &search);
    }
    if (!search.is_found && *member == '[' && !indexed && is_map(interpreter, node))
        return follow_key(answer, text_string(&name), named);
    SCOPED_TEXT struct text near = {0};
    text_add_suggestions(&near, &search.near);
    uint32_t class = heap_type_of_class_object(inspector->heap, node);
    return search.is_found || fail_as(answer->error, ERROR_NOT_FOUND, "%s: %.200s has no %s %s%s",
                                      inspector->heap->source->name,
                                      class == NONE ? heap_class_name(inspector->heap, node)
                                                    : heap_type_name(inspector->heap, class),
                                      indexed         ? "element"
                                      : class == NONE ? "field"
                                                      : "static field",
                                      indexed ? member : text_string(&name), text_string(&near));
}

/* Leaves the target NONE, and `*is_known` false, if nothing that it begins with has a meaning. */
static bool evaluate(struct answer *answer, const char *argument, struct reference_named *named,
                     bool *is_known)
{
    struct field *subject = &named->field;
    SCOPED_TEXT struct text part = {0};
    size_t length = strlen(argument);
    /* A class's name has dots too, so the longest start is taken. */
    for (; length; length--) {
        if (argument[length] && !strchr(".[", argument[length]))
            continue;
        text_clear(&part);
        text_add_bytes(&part, argument, length);
        if (!text_check(&part, answer->error) ||
            !find_start(answer, text_string(&part), &subject->target))
            return false;
        if (subject->target != NONE)
            break;
    }
    if (!length && *argument && !strpbrk(text_string(&part), " *?")) {
        length = part.chars.count;
        if (!find_by_variable(answer, text_string(&part), &subject->target))
            return false;
    }
    *is_known = subject->target != NONE;
    for (const char *member = argument + length; *is_known && *member; member += length) {
        length = member_length(member);
        text_clear(&part);
        text_add_bytes(&part, member, length);
        if (!text_check(&part, answer->error) || !follow_member(answer, text_string(&part), named))
            return false;
    }
    return true;
}

/* A holder that leads with a class's field reads like a static one. The failure stands if it is
 * not that either. */
static bool find_as_field_holder(struct answer *answer, const char *argument,
                                 struct reference_named *named)
{
    struct field *subject = &named->field;
    struct error failure = *answer->error;
    if (failure.code != ERROR_NOT_FOUND)
        return false;
    *answer->error = (struct error){0};
    *named = (struct reference_named){.field.target = NONE, .from = NONE};
    if (!find_by_holder(answer, argument, USUAL_SHARE, &subject->target))
        return false;
    if (subject->target == NONE)
        *answer->error = failure;
    return subject->target != NONE;
}

bool find_reference(struct answer *answer, const char *argument, struct reference_named *named)
{
    struct field *subject = &named->field;
    *named = (struct reference_named){.field.target = NONE, .from = NONE};
    SCOPED_ARRAY bitset types = {0};
    SCOPED_TEXT struct text expression = {0};
    if (!match_types(answer, argument, &types))
        return false;
    bool is_known = false;
    /* A key may have anything in it, so what is valid as it stands is taken whole. */
    bool has_key = strstr(argument, "[\"") && strcspn(argument, " ") > strcspn(argument, "[") &&
                   !strstr(argument, "] -> ");
    bool is_holder =
        !bitset_count(&types) && !has_key && (strchr(argument, ' ') || strstr(argument, "[*]"));
    if (is_holder && !find_by_holder(answer, argument, USUAL_SHARE, &subject->target))
        return false;
    if (subject->target != NONE)
        return true;
    if (is_holder)
        add_expression_of_holder(&expression, argument);
    else
        text_add(&expression, argument);
    if (!text_check(&expression, answer->error))
        return false;
    if (!evaluate(answer, text_string(&expression), named, &is_known))
        return !is_holder && find_as_field_holder(answer, argument, named);
    if (!is_known && is_holder && !find_by_holder(answer, argument, SMALL_SHARE, &subject->target))
        return false;
    return is_known || subject->target != NONE || fail_unknown_class(answer, argument);
}

bool find_subject(struct answer *answer, const char *argument, struct field *subject)
{
    struct reference_named named;
    bool found = find_reference(answer, argument, &named);
    *subject = named.field;
    return found;
}

bool find_object(struct answer *answer, const char *argument, uint32_t *node)
{
    struct field subject;
    if (!find_subject(answer, argument, &subject))
        return false;
    *node = subject.target;
    return *node != NONE ||
           fail_as(answer->error, ERROR_NOT_FOUND, "%s: %s is %s", answer->file->source.name,
                   argument, subject.type == VALUE_REFERENCE ? "null" : "not an object");
}

bool find_object_id(struct answer *answer, const char *argument, uint64_t *id)
{
    struct inspector *inspector = &answer->snapshot->interpreter.inspector;
    const struct heap *heap = inspector->heap;
    uint32_t node = NONE;
    if (!find_object(answer, argument, &node))
        return false;
    if (!heap_is_object(heap, node))
        return fail_as(answer->error, ERROR_NOT_FOUND, "%s: %s is not an object",
                       heap->source->name, argument);
    inspector->failed = inspector->failed || !heap->reader->id_of_node(inspector, node, id);
    return inspector_check(inspector, answer->error);
}
