#include "analysis/suspects/contents.h"
#include "base/quantity.h"
#include "heap/elements.h"
#include "languages/any_entries.h"
#include "views/dump/object/bytes.h"
#include "views/dump/object/show_text.h"
#include "views/dump/objects.h"
#include "views/dump/subjects.h"
#include "views/dump/values.h"

enum shown_list { ALL_LISTS, ONLY_ENTRIES, ONLY_FIELDS, ONLY_REFERRERS };

enum entry_order { BY_POSITION, BY_RETAINED };

struct show_options {
    uint64_t from;
    enum shown_list list;
    enum entry_order order;
    bool raw;
    uint64_t length; /* 0 if not given */
};
DEFINE_OPTIONS(show_options)

#define TEXT_LENGTH 4096
#define LONGEST_TEXT (256 * MIB)
#define HEX_LENGTH 256

/* Unless a limit is given: a class's fields are few, but a dictionary's are not. */
#define MOST_FIELDS 200
#define MOST_REFERRERS 10
#define MOST_CLASSES 10

static uint64_t limit_or(const struct answer *answer, uint64_t usual)
{
    return answer->request->limit_given ? answer->request->limit : usual;
}

static uint64_t length_or(const struct answer *answer, uint64_t usual)
{
    return show_options(answer->request)->length ? show_options(answer->request)->length : usual;
}

static uint32_t position_of(const struct snapshot *snapshot, uint32_t node)
{
    return node < UNRECORDED ? referrers_position(&snapshot->referrers, node) : NONE;
}

static bool add_retained(struct answer *answer, json_t *row, uint32_t node)
{
    const struct snapshot *snapshot = answer->snapshot;
    uint32_t position = position_of(snapshot, node);
    return position == NONE ||
           answer_set(answer, row, "retained",
                      json_integer((json_int_t)tree_retained(&snapshot->tree, position)));
}

static bool add_value(struct answer *answer, json_t *row, const struct field *field)
{
    return row && describe_value(answer, row, field, PREVIEW_LENGTH) &&
           add_retained(answer, row, field->target);
}

struct gathering {
    ARRAY(struct field) fields;
    uint64_t most;
    uint64_t omitted;
    uint64_t to_pass; /* before the first that is kept */
    bool skips_elements;
    bool skips_keys;
    bool after_named_key; /* then the reference to the key itself says nothing new */
    uint32_t only_target; /* or NONE for any */
    struct error *error;
    bool failed;
};

static void gathering_free(struct gathering *gathering)
{
    array_free(&gathering->fields);
}

static bool gather_field(void *context, const struct field *field)
{
    struct gathering *gathering = context;
    bool repeats_key = field->reported_kind == HF_REF_KEY && gathering->after_named_key &&
                       gathering->only_target == NONE;
    gathering->after_named_key = field->kind == FIELD_KEY;
    if (repeats_key || (field->kind == FIELD_ELEMENT && gathering->skips_elements) ||
        (gathering->skips_keys &&
         (field->kind == FIELD_KEY || field->reported_kind == HF_REF_KEY)) ||
        (gathering->only_target != NONE && field->target != gathering->only_target))
        return true;
    if (gathering->to_pass)
        gathering->to_pass--;
    else if (gathering->fields.count == gathering->most)
        gathering->omitted++;
    else
        gathering->failed = !array_push(&gathering->fields, gathering->error, *field);
    return !gathering->failed;
}

static bool add_fields(struct answer *answer, uint32_t node, bool is_array, bool skips_elements)
{
    const struct heap *heap = &answer->snapshot->heap;
    SCOPED(gathering_free)
    struct gathering found = {.most = limit_or(answer, MOST_FIELDS),
                              .skips_elements = skips_elements,
                              .skips_keys = show_options(answer->request)->order == BY_RETAINED,
                              .only_target = NONE,
                              .error = answer->error};
    /* A binding's collections have their entries as fields. */
    if (show_options(answer->request)->list == ONLY_FIELDS ||
        (heap->reader->is_from_binding && !found.skips_keys &&
         role_of_node(&answer->snapshot->interpreter, node) == ROLE_COLLECTION)) {
        found.most = answer->request->limit;
        found.to_pass = show_options(answer->request)->from;
    }
    if (!is_array)
        inspect_fields(&answer->snapshot->interpreter.inspector, node, gather_field, &found);
    if (found.failed)
        return false;
    struct long_list list = answer_long_list(answer, answer->result, "fields");
    for (size_t i = 0; list.rows && i < found.fields.count; i++) {
        const struct field *field = &found.fields.at[i];
        bool inherited =
            field->kind == FIELD_INSTANCE && field->declared_in != heap_type_of(heap, node);
        json_t *row = long_list_new_row(answer, &list);
        if (!row || !describe_reference(answer, row, &(struct step){.via = *field}, true) ||
            (inherited && !answer_set(answer, row, "declared_in",
                                      json_string(heap_type_name(heap, field->declared_in)))) ||
            !add_value(answer, row, field))
            return false;
    }
    return list.rows &&
           (!found.omitted || answer_omit(answer, answer->result, "fields", found.omitted));
}

static bool add_elements(struct answer *answer, const struct array_info *array)
{
    struct long_list list = answer_long_list(answer, answer->result, "entries");
    uint64_t first = MIN(show_options(answer->request)->from, array->length);
    uint64_t end = first + MIN(array->length - first, answer->request->limit);
    if (!list.rows)
        return false;
    struct field element;
    for (uint64_t i = first;
         i < end && inspect_element(&answer->snapshot->interpreter.inspector, array, i, &element);
         i++) {
        json_t *row = long_list_new_row(answer, &list);
        if (!row || !answer_set(answer, row, "index", json_integer((json_int_t)i)) ||
            !add_value(answer, row, &element))
            return false;
    }
    return end == array->length ||
           answer_omit(answer, answer->result, "entries", array->length - end);
}

static bool add_key(struct answer *answer, json_t *row, const char *name, struct field key)
{
    return answer_set(answer, row, name, json_object()) &&
           add_value(answer, json_object_get(row, name), &key);
}

static bool add_entry(struct answer *answer, struct long_list *list, const struct entries *entries,
                      const struct entry *entry)
{
    json_t *row = long_list_new_row(answer, list);
    struct field value = entry_value(entry);
    return row && answer_set(answer, row, "index", json_integer((json_int_t)entry->index)) &&
           (!entries->is_map ||
            (entry->key_name && entry->key == UNRECORDED
                 ? answer_set(answer, row, "key",
                              json_pack("{ss ss}", "type", "object", "value", entry->key_name))
                 : add_key(answer, row, "key", entry_key(entry)))) &&
           (!entries->has_columns ||
            add_key(answer, row, "column", (struct field){.target = entry->column})) &&
           add_value(answer, row, &value);
}

static bool add_entries(struct answer *answer, uint32_t node)
{
    struct interpreter *interpreter = &answer->snapshot->interpreter;
    SCOPED(entries_free)
    struct entries entries = {.from = show_options(answer->request)->from,
                              .most = answer->request->limit,
                              .bookmarks = answer->snapshot->bookmarks};
    if (!interpreter->language->list_entries(&interpreter->inspector, node, &entries))
        return true;
    if (entries.failed)
        return fail_memory(answer->error);
    struct long_list list = answer_long_list(answer, answer->result, "entries");
    if (!list.rows)
        return false;
    for (size_t i = 0; i < entries.list.count; i++)
        if (!add_entry(answer, &list, &entries, &entries.list.at[i]))
            return false;

    /* Where the walk reached the end, it is a better witness than a counter. */
    if (!entries.more && !entries.incomplete &&
        !answer_set(answer, answer->result, "entry_count",
                    json_integer((json_int_t)entries.next_index)))
        return false;
    uint64_t size = number_at(answer->result, "entry_count");
    uint64_t shown_to = entries.from + entries.list.count;
    return (!entries.incomplete || answer_set(answer, answer->result, "incomplete", json_true())) &&
           (!entries.more ||
            (size > shown_to ? answer_omit(answer, answer->result, "entries", size - shown_to)
                             : answer_set(answer, answer->result, "more_entries", json_true())));
}

struct weighed_entry {
    uint64_t retained;
    uint64_t place;
};

typedef ARRAY(struct weighed_entry) weighed_entries;

static int heaviest_first(const void *left, const void *right)
{
    const struct weighed_entry *a = left;
    const struct weighed_entry *b = right;
    return a->retained != b->retained ? COMPARE(b->retained, a->retained)
                                      : COMPARE(a->place, b->place);
}

static uint64_t retained_by(const struct snapshot *snapshot, uint32_t node)
{
    uint32_t position = position_of(snapshot, node);
    return position == NONE ? 0 : tree_retained(&snapshot->tree, position);
}

/* An entry weighs what its key and its value retain. */
static bool add_sorted_entries(struct answer *answer, uint32_t node)
{
    struct snapshot *snapshot = answer->snapshot;
    SCOPED(entries_free) struct entries entries = {.most = UINT64_MAX};
    SCOPED_ARRAY weighed_entries order = {0};
    struct array_info array;
    if ((inspect_array(&snapshot->interpreter.inspector, node, &array) &&
         array.type != VALUE_REFERENCE) ||
        !list_any_entries(&snapshot->interpreter, node, &entries))
        return fail_usage(answer->error, "--sort goes with a collection or an array of objects");
    if (entries.failed)
        return fail_memory(answer->error);
    for (size_t i = 0; i < entries.list.count; i++) {
        const struct entry *entry = &entries.list.at[i];
        uint64_t of_key =
            entries.is_map && entry->key != entry->value ? retained_by(snapshot, entry->key) : 0;
        if (!array_push(&order, answer->error,
                        (struct weighed_entry){of_key + retained_by(snapshot, entry->value), i}))
            return false;
    }
    array_sort(&order, heaviest_first);
    uint64_t first = MIN(show_options(answer->request)->from, order.count);
    uint64_t end = first + MIN(order.count - first, answer->request->limit);
    struct long_list list = answer_long_list(answer, answer->result, "entries");
    if (!list.rows)
        return false;
    for (uint64_t i = first; i < end; i++)
        if (!add_entry(answer, &list, &entries, &entries.list.at[order.at[i].place]))
            return false;
    return answer_set(answer, answer->result, "next", json_integer((json_int_t)end)) &&
           (!entries.incomplete || answer_set(answer, answer->result, "incomplete", json_true())) &&
           answer_omit(answer, answer->result, "entries", order.count - end);
}

/* A row for each of the referrer's references, but one for all the elements of an array. A list
 * that is read in stretches has exactly one, so that its rows can be counted. */
static bool add_referrer(struct answer *answer, struct long_list *list, uint32_t from,
                         uint32_t node, bool weak, bool only_one)
{
    struct snapshot *snapshot = answer->snapshot;
    struct inspector *inspector = &snapshot->interpreter.inspector;
    SCOPED(gathering_free)
    struct gathering found = {.most = MOST_REFERRERS, .only_target = node, .error = answer->error};
    struct field element;
    if (snapshot->heap.types.at[heap_type_of(&snapshot->heap, from)].kind != TYPE_OBJECT_ARRAY)
        inspect_fields(inspector, from, gather_field, &found);
    else if (inspect_edge(inspector, from, node, &element))
        gather_field(&found, &element);
    uint64_t before = list->count;
    for (size_t i = 0; i < found.fields.count && !(only_one && list->count > before); i++) {
        /* One that refers both strongly and weakly comes twice. */
        bool strong = found.fields.at[i].strength == STRONG;
        if (weak ? strong && graph_has_edge(&snapshot->heap.graph, from, node) : !strong)
            continue;
        json_t *row = long_list_new_row(answer, list);
        if (!row || !describe_object(answer, row, from, heap_type_of(&snapshot->heap, from)) ||
            !describe_reference(answer, row, &(struct step){.via = found.fields.at[i]}, true) ||
            !answer_set(answer, row, "reachability",
                        json_string(strength_name(strength_of(&snapshot->tree.strength, from)))))
            return false;
    }
    if (found.failed || !only_one || list->count > before)
        return !found.failed;
    json_t *row = long_list_new_row(answer, list);
    return row && describe_object(answer, row, from, heap_type_of(&snapshot->heap, from));
}

static bool add_referrers(struct answer *answer, uint32_t node)
{
    struct long_list list = answer_long_list(answer, answer->result, "referrers");
    struct referrer_walk walk = referrers_of(&answer->snapshot->referrers, node);
    json_int_t omitted = 0;
    bool is_alone = show_options(answer->request)->list == ONLY_REFERRERS;
    uint64_t to_pass = is_alone ? show_options(answer->request)->from : 0;
    for (uint32_t from = 0; list.rows && (from = referrers_next(&walk)) != NONE;) {
        if (to_pass)
            to_pass--;
        else if (omitted || list.count >= limit_or(answer, MOST_REFERRERS))
            omitted++;
        else if (!add_referrer(answer, &list, from, node, walk.weak, is_alone))
            return false;
    }
    return list.rows && answer_omit(answer, answer->result, "referrers", (uint64_t)omitted);
}

static bool add_contents(struct answer *answer, uint32_t position)
{
    const struct tree *tree = &answer->snapshot->tree;
    SCOPED(contents_free) struct contents contents = {0};
    SCOPED_ARRAY u32_array members = {0};
    size_t most = limit_or(answer, MOST_CLASSES);
    if ((position != NONE && !array_push(&members, answer->error, position)) ||
        !find_contents(&answer->snapshot->heap, tree, &members, NULL, &contents, answer->error) ||
        !describe_classes(answer, answer->result, "contents", &contents, most))
        return false;
    return contents.by_type.count <= most ||
           answer_omit(answer, answer->result, "contents", contents.by_type.count - most);
}

static bool add_lists(struct answer *answer, uint32_t node, uint32_t position)
{
    enum shown_list only = show_options(answer->request)->list;
    struct array_info array;
    bool is_array = inspect_array(&answer->snapshot->interpreter.inspector, node, &array) &&
                    array.offset != NO_CONTENTS;
    bool is_sorted = show_options(answer->request)->order == BY_RETAINED;
    uint64_t limit = answer->request->limit_given ? MIN(answer->request->limit, LONGEST_TEXT) : 0;
    limit = length_or(answer, limit);
    if (is_sorted && only && only != ONLY_ENTRIES)
        return fail_usage(answer->error, "--sort is for the list of entries");
    return ((only && only != ONLY_ENTRIES) || (is_sorted  ? add_sorted_entries(answer, node)
                                               : is_array ? add_elements(answer, &array)
                                                          : add_entries(answer, node))) &&
           (only || describe_bytes(answer, node, show_options(answer->request)->from,
                                   limit ? limit : TEXT_LENGTH, limit ? limit : HEX_LENGTH)) &&
           ((only && only != ONLY_FIELDS) ||
            add_fields(answer, node, is_array,
                       only ? has_entries(&answer->snapshot->interpreter, node)
                            : !!json_object_get(answer->result, "entries"))) &&
           ((only && only != ONLY_REFERRERS) || add_referrers(answer, node)) &&
           (only || add_contents(answer, position));
}

/* Twice as many as are shown, since a referrer may have no field to show. */
static uint64_t referrers_in_order(const struct answer *answer)
{
    const struct show_options *options = show_options(answer->request);
    uint64_t limit = limit_or(answer, MOST_REFERRERS);
    uint64_t shown = 2 * MIN(limit, UINT32_MAX);
    return options->list == ONLY_REFERRERS ? options->from + shown : options->list ? 0 : shown;
}

static bool build(struct answer *answer)
{
    SCOPED(snapshot_forget_referrers_of_one) struct snapshot *snapshot = answer->snapshot;
    json_t *result = answer->result;
    struct field subject;
    if (!find_subject(answer, answer->request->argument, &subject) ||
        !describe_value(
            answer, result, &subject,
            length_or(answer, answer->request->limit == UINT64_MAX ? LONGEST_TEXT : TEXT_LENGTH)))
        return false;
    uint32_t node = subject.target;
    if (show_options(answer->request)->raw)
        return write_raw(answer, node);
    if (node == NONE)
        return answer_merge(
            answer, result,
            json_pack("{sn sn si si s[]}", "id", "class", "shallow", 0, "retained", 0, "fields"));
    if (!snapshot_find_referrers_of(snapshot, node, referrers_in_order(answer), answer->work,
                                    answer->error))
        return false;

    uint32_t position = referrers_position(&snapshot->referrers, node);
    return answer_merge(answer, result,
                        json_pack("{sI si ss}", "shallow",
                                  (json_int_t)heap_shallow_size(&snapshot->heap, node), "retained",
                                  0, "reachability",
                                  strength_name(strength_of(&snapshot->tree.strength, node)))) &&
           (position == NONE || describe_position(answer, result, position)) &&
           add_lists(answer, node, position);
}

static const struct option_spec OPTIONS[] = {
    {"from", "N", "the first element or entry to show, from 0",
     AS_NUMBER(struct show_options, from, 0, INT64_MAX)},
    {"list", "all|entries|fields|referrers", "give only this list, and count --from in it",
     AS_CHOICE(struct show_options, list, ALL_LISTS)},
    {"sort", "position|retained", "the order of the entries; their own by default",
     AS_CHOICE(struct show_options, order, BY_POSITION)},
    {"length", "N", "how much of a string or an array of bytes to show, whatever the limit",
     AS_NUMBER(struct show_options, length, 1, 16 * MIB)},
    {"raw", NULL, "write a string or an array whole, to the file that -o names",
     AS_FLAG(struct show_options, raw), .with = "output", .without = "from|list|sort|limit|length"},
    {"output", "FILE", "with --raw, the file to write; -o for short", AS_OUTPUT, .with = "raw"},
    {"overwrite", NULL, "replace a file that is there, though never a dump",
     AS_FLAG(struct request, overwrite), .with = "output", .is_setting = true},
    {0},
};

static const char *const EXAMPLES[] = {
    "app.hprof 0x7f3a10",
    "look inside one object",
    "app.hprof com.acme.Cache.ENTRIES --from 100 --limit 50",
    "fifty entries of the map in a static field",
    "app.hprof 'Cache.MAP[\"eu\"]' --sort retained",
    "the largest entries of the collection under one key",
    "app.hprof 0x7f3a10 --raw -o body.json",
    "write a string or an array to a file",
    "app.hprof 'Config.INSTANCE.hosts[0]'",
    "follow fields and elements",
    "app.heapsnapshot globalThis.cache",
    "the same, from JavaScript's global object",
    NULL,
};

const struct view SHOW_VIEW = {
    .name = "show",
    .argument = "OBJECT",
    .summary = "one object's fields, entries and referrers, and what it retains",
    .description =
        "Shows an object's fields, its text, elements or entries, what refers to it, and what it "
        "retains. Bytes are shown as text if they are UTF-8, and otherwise in hex. --limit "
        "applies to each list, and --limit 0 gives a long string whole. --raw writes text as "
        "UTF-8, and other arrays big-endian.",
    .examples = EXAMPLES,
    .needs = NEEDS_HEAP,
    OWN_OPTIONS(OPTIONS, struct show_options, 0),
    .default_limit = 20,
    .has_exact_reals = true,
    .reads_values = true,
    .build = build,
    .print = print_shown_object,
};
